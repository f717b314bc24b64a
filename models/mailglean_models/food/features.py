"""What the sentence model sees: the concepts and words around each mention of food."""

from collections.abc import Sequence
from itertools import pairwise

from mailglean_models.food.vocabulary import EDIBLE, Token

_REACH, _NEAR = 16, 4
_MARKS = frozenset("?!:,;(%")


def sentence_features(tokens: Sequence[Token]) -> set[str]:
    places = [index for index, token in enumerate(tokens) if token.concept in EDIBLE]
    if not places:
        return set()
    tokens = tokens[max(places[0] - _REACH, 0) : places[-1] + _REACH + 1]
    tags = [(index, tag) for index, token in enumerate(tokens) if (tag := _tag(token))]
    features = {"bias", f"length {min(len(tokens) // 4, 6)}"}
    features.update(f"word {token.text}" for token in tokens)
    features.update(f"words {a.text} {b.text}" for a, b in pairwise(tokens))
    features.update(f"has {tag}" for _, tag in tags)
    general = ["^", *("FOOD" if tag in EDIBLE else tag for _, tag in tags), "$"]
    features.update(f"tags {a} {b}" for a, b in pairwise(general))
    features.update(f"tags {a} {b} {c}" for a, b, c in zip(general, general[1:], general[2:], strict=False))
    for place, kind in tags:
        if kind in EDIBLE:
            for index, tag in tags:
                if 0 < (distance := abs(index - place)) <= _REACH:
                    side = "before" if index < place else "after"
                    features.update((f"{kind} with {tag}", f"{side} {tag} {distance <= _NEAR}"))
    return features


def _tag(token: Token) -> str:
    return token.concept or (token.text if token.text in _MARKS else "")
