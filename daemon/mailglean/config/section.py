"""What every table of the configuration has in common."""

import ipaddress
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    """A TOML table. A validator's `ValueError` is shown after the key, so it should state the fix."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _anchored(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / path.expanduser()


# `~` is expanded, and a relative path starts at the configuration's folder.
ConfigPath = Annotated[Path, AfterValidator(_anchored)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
