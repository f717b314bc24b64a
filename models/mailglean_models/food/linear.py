"""A linear model over named features."""

import zlib
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray


class Linear:
    def __init__(self, names: Sequence[str], weights: NDArray[np.floating]) -> None:
        """`weights` has a row for each name and a column for each output."""
        self._rows = {name: row for row, name in enumerate(names)}
        self._weights = weights.astype(np.float16).astype(np.float64)  # as they are stored

    def sum(self, names: Iterable[str]) -> list[float]:
        # Sums of float16 values are exact in float64, so the order of a set cannot change a score.
        rows = [row for row in map(self._rows.get, names) if row is not None]
        return list(self._weights[rows].sum(0).tolist())

    def dot(self, values: Mapping[str, float]) -> float:
        return sum(self.sum([name])[0] * value for name, value in values.items())

    def to_tensors(self, prefix: str) -> dict[str, torch.Tensor]:
        names = bytearray(zlib.compress("\n".join(self._rows).encode(), 9))
        return {
            f"{prefix}.names": torch.frombuffer(names, dtype=torch.uint8),
            f"{prefix}.weights": torch.tensor(self._weights).half().contiguous(),
        }

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, torch.Tensor], prefix: str) -> "Linear":
        names = zlib.decompress(tensors[f"{prefix}.names"].numpy().tobytes()).decode().split("\n")
        return cls(names, tensors[f"{prefix}.weights"].numpy())
