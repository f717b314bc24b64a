"""Batches that shrink when the GPU runs out of memory. The subject worker uses this, so it needs no torch."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from mailglean_models.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Only torch's own allocator has an exception type for this. CTranslate2, cuBLAS and cuDNN say it in words.
_OUT_OF_MEMORY = re.compile(r"CUDA\b.{0,40}out of memory|_STATUS_\w*ALLOC\w*_FAILED")


def shrinking(attempt: Callable[[int], Result], size: int) -> Result:
    """Call `attempt` with a batch size, and again with half of it for as long as memory runs out."""
    while True:
        try:
            return attempt(size)
        except (RuntimeError, UserError) as error:  # the latter from a call of this inside `attempt`
            if not _OUT_OF_MEMORY.search(str(error)):
                raise
            if size <= 1:
                # No mail is at fault, so none may be recorded as failed.
                raise UserError(
                    'CUDA is out of memory even for a batch of one. Free GPU memory, or set device = "cpu".'
                ) from error
        size //= 2


def in_batches(
    items: Sequence[Item], run: Callable[[Sequence[Item]], Sequence[Result]], size: int
) -> list[Result]:
    """Map `run` over slices of `items`. When the slices have to shrink, finished ones are kept."""
    results: list[Result] = []

    def finish(size: int) -> list[Result]:
        for start in range(len(results), len(items), size):
            results.extend(run(items[start : start + size]))
        return results

    return shrinking(finish, min(size, len(items))) if items else []
