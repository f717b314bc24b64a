"""Making the lexicon: one fixed vector for each word piece, taken from a multilingual sentence encoder."""

import json
import re
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from mailglean_models.riser.lexicon import WORD_START
from mailglean_models.runtime.hub import Source, cached_weights, download
from mailglean_models.runtime.weights import pack_strings, quantize, save_weights

ENCODER = Source(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    470,
)
DIMENSIONS = 128
# How many pieces of each script are kept, the most frequent first.
_QUOTAS = {
    re.compile(r"[a-zß-ɏ]+"): 62_000,
    re.compile(r"[а-ӿ]+"): 11_000,
    re.compile(r"[ぁ-ヿ一-鿿]+"): 17_000,
    re.compile(r"[ά-ώ]+|[א-ת]+|[ء-ي]+|[가-힣]+"): 4_000,
    re.compile(r"[^\w\s]|0"): 600,
}


def distil_lexicon(path: Path, report: Callable[[str], None]) -> None:
    if not cached_weights(ENCODER):
        report(ENCODER.notice)
    folder = download(ENCODER)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    # In single precision, processors differ by enough to round thousands of the stored values otherwise.
    encoder = AutoModel.from_pretrained(folder).double().eval()
    pieces = _choose_pieces(json.loads(tokenizer.backend_tokenizer.to_str())["model"]["vocab"])
    ids = torch.tensor([[tokenizer.cls_token_id, id_, tokenizer.sep_token_id] for id_ in pieces.values()])
    with torch.no_grad():
        # The encoder's output, unlike its input table, puts translations of a word close together.
        vectors = torch.cat([encoder(batch).last_hidden_state.mean(1) for batch in ids.split(512)])
    vectors -= vectors.mean(0)
    variances, axes = torch.linalg.eigh(vectors.T @ vectors)
    # Half-way whitening, so that a few broad topics do not drown the rest.
    reduced = vectors @ (axes[:, -DIMENSIONS:] / variances[-DIMENSIONS:] ** 0.25)
    reduced /= reduced.std()
    reduced *= (reduced**3).sum(0).sign()  # an axis may come out pointing either way
    values, scales = quantize(reduced.numpy())
    save_weights({"pieces": pack_strings(pieces), "vectors": values, "scales": scales}, path)


def _choose_pieces(vocabulary: list[tuple[str, float]]) -> dict[str, int]:
    """Lower-case pieces, each with the encoder's id for its most frequent spelling."""
    room = dict(_QUOTAS)
    chosen: dict[str, int] = {}
    for id_, (spelling, _) in sorted(enumerate(vocabulary), key=lambda entry: -entry[1][1]):
        piece = spelling.lower()
        script = next((s for s in room if s.fullmatch(piece.removeprefix(WORD_START))), None)
        if script and room[script] and piece not in chosen:
            chosen[piece] = id_
            room[script] -= 1
    return chosen
