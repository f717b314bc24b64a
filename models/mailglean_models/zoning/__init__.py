"""Label each line of a mail with its zone, and extract what the author wrote."""

from typing import TYPE_CHECKING

from mailglean_models.zoning.result import PARTS, ZONES, Zoning

if TYPE_CHECKING:
    from mailglean_models.zoning.zoner import Zoner

__all__ = ["PARTS", "ZONES", "Zoner", "Zoning"]


def __getattr__(name: str) -> "type[Zoner]":
    # Loaded on first use, so that code which only reads results does not pay for torch.
    if name == "Zoner":
        from mailglean_models.zoning.zoner import Zoner

        return Zoner
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
