"""Loading and saving weights, as safetensors files."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from mailglean_models.errors import UserError
from mailglean_models.runtime.atomic import atomic_file

Arrays = dict[str, NDArray[Any]]


class WrongWeights(ValueError):
    """The names or shapes of the weights are not those of the network."""


def load_weights(path: Path) -> tuple[Arrays, dict[str, str], str]:
    """A safetensors file's arrays, its metadata, and a short hash that serves as the model's version."""
    try:
        # First, since safetensors calls any file that it cannot open missing.
        with path.open("rb") as content:
            version = hashlib.file_digest(content, "sha256").hexdigest()[:8]
        with safe_open(path, "np") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            metadata = file.metadata() or {}
        return arrays, metadata, version
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"The model file {path} is missing or damaged ({error}). Reinstall mailglean, or train it again."
        ) from error


def save_weights(
    arrays: Mapping[str, ArrayLike], path: Path, metadata: dict[str, str] | None = None, private: bool = False
) -> None:
    """Write a safetensors file, whole or not at all. Only its owner can read a `private` one."""
    content = save({name: np.asarray(array, order="C") for name, array in arrays.items()}, metadata)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path, 0o600 if private else 0o666) as file:
            file.write(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}") from error


def pack_strings(strings: Iterable[str]) -> NDArray[np.uint8]:
    """Compress strings without line feeds into an array, which is all that safetensors can hold."""
    return np.frombuffer(zlib.compress("\n".join(strings).encode(), 9), np.uint8)


def unpack_strings(packed: NDArray[np.uint8]) -> list[str]:
    return zlib.decompress(packed.tobytes()).decode().split("\n")


def quantize(table: NDArray[np.floating[Any]]) -> tuple[NDArray[np.int8], NDArray[np.float16]]:
    """Store a large table as one byte a value and one scale a row. Their product restores it."""
    scales = np.abs(table).max(1, keepdims=True).clip(min=1e-4) / 127
    return (table / scales).round().astype(np.int8), scales.astype(np.float16)
