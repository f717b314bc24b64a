"""Where and in what portions the networks run."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from mailglean_models.errors import UserError

# oneDNN would keep a compiled LSTM for each of 1,024 batch shapes, which seldom recur: 80 MB for nothing.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8")

Item = TypeVar("Item")
Result = TypeVar("Result")


def resolve_device(name: str) -> torch.device:
    """Turn the `device` setting into a device: "auto" is CUDA where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda"):
        if not torch.cuda.is_available():
            raise UserError(f'device = "{name}", but torch finds no CUDA device. Use "auto" or "cpu".')
        # TF32 rounds enough to flip labels that the CPU would give.
        torch.backends.cudnn.allow_tf32 = False
    return torch.device(name)


def in_batches(
    items: Sequence[Item], run: Callable[[Sequence[Item]], Sequence[Result]], size: int
) -> list[Result]:
    """Map `run` over slices of `items`, halving the slice whenever the GPU runs out of memory."""
    results: list[Result] = []
    while len(results) < len(items):
        batch = items[len(results) : len(results) + size]
        try:
            results.extend(run(batch))
        except torch.OutOfMemoryError:
            if len(batch) == 1:
                raise
            size = len(batch) // 2
            torch.cuda.empty_cache()
    return results
