"""Writing what training has made."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from safetensors.numpy import save

from mailglean_models.errors import UserError


def save_weights(
    arrays: Mapping[str, ArrayLike], path: Path, metadata: dict[str, str] | None = None, private: bool = False
) -> None:
    """Write a safetensors file, whole or not at all. Only its owner can read a `private` one."""
    content = save({name: np.asarray(array, order="C") for name, array in arrays.items()}, metadata)
    unfinished = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished.touch(0o600 if private else 0o666)
        unfinished.write_bytes(content)
        unfinished.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}") from error
