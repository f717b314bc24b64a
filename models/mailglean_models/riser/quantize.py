"""Large tables are shipped as bytes, with one scale a row."""

import torch
from torch import Tensor


def quantize(table: Tensor) -> tuple[Tensor, Tensor]:
    scales = table.abs().amax(1, keepdim=True).clamp(min=1e-4) / 127
    return (table / scales).round().to(torch.int8).contiguous(), scales.half().contiguous()
