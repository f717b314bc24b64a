"""Loading the weights that ship in the package."""

import hashlib
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open

from mailglean_models.errors import UserError


def load_weights(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str], str]:
    """A safetensors file's tensors, its metadata, and a short hash that serves as the model's version."""
    try:
        # First, since safetensors calls any file that it cannot open missing.
        version = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            metadata = file.metadata() or {}
        return tensors, metadata, version
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"The model file {path} is missing or damaged ({error}). Reinstall mailglean, or train it again."
        ) from error
