"""Pretrained multilingual word vectors: a word's is the mean of its pieces'."""

import zlib
from collections.abc import Container, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from mailglean_models.weights import load_weights

LEXICON_FILE = Path(__file__).parent / "weights" / "lexicon.safetensors"
WORD_START = "▁"
_LONGEST_PIECE = 16


class Lexicon:
    def __init__(self, path: Path) -> None:
        tensors, _, self.version = load_weights(path)
        pieces = zlib.decompress(tensors["pieces"].numpy().tobytes()).decode().split("\n")
        self._rows = {piece: row for row, piece in enumerate(pieces)}
        self._vectors = tensors["vectors"].numpy()
        self._scales = tensors["scales"].float().numpy()
        self.dimensions: int = self._vectors.shape[1]

    def knows(self, word: str) -> bool:
        return WORD_START + word.lower() in self._rows

    def split(self, text: str, more_pieces: Container[str] = ()) -> list[str]:
        """The longest known pieces from left to right. An unknown character is a piece of its own."""
        pieces, start = [], 0
        while start < len(text):
            end = min(len(text), start + _LONGEST_PIECE)
            while (
                end > start + 1 and text[start:end] not in self._rows and text[start:end] not in more_pieces
            ):
                end -= 1
            pieces.append(text[start:end])
            start = end
        return pieces

    def mean_vector(self, words: Sequence[str]) -> NDArray[np.float32]:
        """The mean of some lower-case words' vectors. That of a word with no known piece is zero."""
        rows, weights = [], []
        for word in words:
            known = self._known_pieces(word)
            # Long pieces carry a word's meaning, and short ones its grammar.
            total = len(words) * sum([len(piece) ** 2 for piece in known])
            for piece in known:
                rows.append(row := self._rows[piece])
                weights.append(len(piece) ** 2 / total * self._scales.item(row))
        vector: NDArray[np.float32] = np.array(weights, np.float32).dot(self._vectors.take(rows, 0))
        return vector

    def _known_pieces(self, word: str) -> list[str]:
        whole = WORD_START + word
        pieces = [word] if whole not in self._rows and word in self._rows else self.split(whole)
        return [piece for piece in pieces if piece in self._rows]


@cache
def shipped_lexicon() -> Lexicon:
    return Lexicon(LEXICON_FILE)


def pack_pieces(pieces: list[str]) -> torch.Tensor:
    return torch.frombuffer(bytearray(zlib.compress("\n".join(pieces).encode(), 9)), dtype=torch.uint8)
