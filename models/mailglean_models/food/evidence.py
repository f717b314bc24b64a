"""What a mail's sentences say about food, summed up for the verdict on the mail."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mailglean_models.food.features import around_food, concept_features, word_features
from mailglean_models.food.linear import Linear
from mailglean_models.food.sentences import split_sentences
from mailglean_models.food.vocabulary import EDIBLE, Vocabulary

KINDS = ("other", "offer", "denial")  # a denial: there is no food, or it is brought or paid for
_MOST_SENTENCES = 200
_LONGEST, _OVERLAP = 600, 120  # characters of a run-on sentence that are read at once
_CONTEXT = 2500  # characters that are read for prices and for the kind of mail
_FAINTEST_OFFER = 0.3
_OUTRIGHT = frozenset(("free", "treat", "help_yourself"))
_GIVING = _OUTRIGHT | {"serve", "there_is"}
_GATHERING = frozenset(("event", "place", "time", "day", "rsvp", "join", "help_yourself"))
_SETTINGS = (
    *("past", "seek", "propose", "hotel", "flight"),
    *("discount", "order", "restaurant", "job", "charity"),
)


class Reading(NamedTuple):
    offer: float
    denial: float
    sentence: str
    concepts: frozenset[str]
    foods: frozenset[str]


class Evidence(NamedTuple):
    sentence: str  # the likeliest offer
    values: dict[str, float]

    @property
    def sells(self) -> bool:
        return any(self.values[concept] for concept in ("discount", "order", "restaurant", "hotel"))


def gather(text: str, vocabulary: Vocabulary, model: Linear) -> Evidence | None:
    """Nothing, unless some sentence might be an offer."""
    if not vocabulary.names_food(text):
        return None
    pieces = dict.fromkeys(_pieces(text))
    about_food = islice(filter(vocabulary.names_food, pieces), _MOST_SENTENCES)
    readings = {piece: _read(piece, vocabulary, model) for piece in about_food}
    best = max(readings.values(), key=lambda reading: reading.offer, default=None)
    if best is None or best.offer < _FAINTEST_OFFER:
        return None
    room = _CONTEXT
    for piece in pieces:
        if room > 0 and piece not in readings:
            readings[piece] = _read(piece, vocabulary, model)
        room -= len(piece)
    return Evidence(best.sentence, _summary(best, [r for r in readings.values() if r is not best]))


def _pieces(text: str) -> Iterator[str]:
    for sentence in split_sentences(text):
        for start in range(0, max(len(sentence) - _OVERLAP, 1), _LONGEST - _OVERLAP):
            yield sentence[start : start + _LONGEST]


def _read(sentence: str, vocabulary: Vocabulary, model: Linear) -> Reading:
    tokens = around_food(vocabulary.read(sentence))
    concepts = frozenset(token.concept for token in tokens)
    foods = frozenset(token.text for token in tokens if token.concept in EDIBLE)
    offer = denial = 0.0
    if features := concept_features(tokens):
        logits = model.sum(features | word_features(tokens))
        odds = [math.exp(logit - max(logits)) for logit in logits]
        _, offer, denial = (odd / sum(odds) for odd in odds)
    # In a language without a word list, "pizza" is understood and the "no" beside it is not.
    is_understood = vocabulary.is_known or not concepts.isdisjoint(_GIVING)
    return Reading(offer if foods and is_understood else 0.0, denial, sentence, concepts, foods)


def _summary(best: Reading, others: list[Reading]) -> dict[str, float]:
    offer = min(best.offer, 0.97)
    counts = Counter(concept for reading in (best, *others) for concept in reading.concepts)
    values = {
        "bias": 1.0,
        "offer": math.log(offer / (1 - offer)) / 2,
        "second offer": max((reading.offer for reading in others), default=0.0),
        "outright": float(not best.concepts.isdisjoint(_OUTRIGHT)),
        "web cookies": min(counts["web"], 2) / 2 * (best.concepts & EDIBLE == {"cookie"}),
        "gathering": min(len(_GATHERING.intersection(counts)), 3) / 3,
        "report": float(counts["past"] > 0 and counts.keys().isdisjoint(("will", "rsvp", "time", "join"))),
        **{concept: min(counts[concept], 2) / 2 for concept in _SETTINGS},
    }
    for reading in others:
        # Squared, because a long mail has many faint denials and they mean nothing.
        name = _objection(reading, best)
        values[name] = max(values.get(name, 0.0), reading.denial**2)
    return values


def _objection(denial: Reading, offer: Reading) -> str:
    """How a denial bears on the offer: "lunch is not provided" leaves the morning's bagels alone."""
    if denial.foods:
        is_another_meal = denial.concepts & EDIBLE <= {"meal", "own_food"} and denial.foods.isdisjoint(
            offer.foods
        )
        is_firm = not offer.concepts.isdisjoint(_GIVING) and "food" not in offer.concepts
        return "denial of another meal" if is_another_meal and is_firm else "denial"
    if "cancelled" in denial.concepts:
        return "cancellation"
    is_aside = denial.concepts & {"drink", "extras"} or offer.concepts & _OUTRIGHT
    return "cost of something else" if is_aside else "cost"
