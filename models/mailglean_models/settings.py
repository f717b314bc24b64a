"""Which models to run, and where."""

from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path


def default_model_dir() -> Path:
    return user_data_path("mailglean") / "models"


@dataclass(frozen=True)
class Settings:
    device: str = "auto"
    zoner: str = "small"
    subject_model: str = "flan-t5-small"
    model_dir: Path = field(default_factory=default_model_dir)  # fetched and self-trained models
