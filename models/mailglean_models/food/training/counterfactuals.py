"""Offers turned into their near misses.

Real announcements almost never deny food or charge for it, so a model that saw only them would take any
food for free food. The edits are made to concepts, which is why they work in every language.
"""

from collections.abc import Iterator, Sequence
from random import Random

from mailglean_models.food.vocabulary import EDIBLE, Token

_GIVING = frozenset(("serve", "available", "there_is", "included"))
_FREE = frozenset(("free", "treat", "help_yourself", "nothing_needed"))
_TANGLED = frozenset(("not", "but", "own", "bring", "pay", "money", "ticket", "past", "split"))
_PRICES = (
    "for money",
    "money ticket",
    "for pay",
    "own pay",
    "( money",
    "ticket money",
    "split",
    ", split",
    ", you pay own",
)
_DOUBTS = ("if", "seek sponsor", "seek", "discount order", "past", "thanks past")


def near_misses(offer: Sequence[Token], random: Random) -> Iterator[tuple[list[Token], str]]:
    """Edited copies of an offer, each with its kind."""
    concepts = [token.concept for token in offer]
    foods = [index for index, concept in enumerate(concepts) if concept in EDIBLE]
    if len(offer) > 24 or not foods or _TANGLED.intersection(concepts):
        return
    verbs = [index for index, concept in enumerate(concepts) if concept in _GIVING]

    def with_words(words: str, place: int, replacing: int = 0) -> list[Token]:
        added = [Token("", word) if word.isidentifier() else Token(word, "") for word in words.split()]
        return [*offer[:place], *added, *offer[place + replacing :]]

    if concepts[foods[0]] == "dish":  # or the web's cookies would be all that the model knows of them
        yield with_words(random.choice(("cookie", "maybe_food")), foods[0], 1), "offer"
    # Languages put "not" before the food, before the verb or after it.
    yield with_words("not", random.choice([foods[0], *verbs[:1], *(v + 1 for v in verbs[:1])])), "denial"
    if _FREE.isdisjoint(concepts):
        yield with_words(random.choice(_PRICES), max(foods + verbs) + 1), "denial"
        if verbs:
            yield with_words(random.choice(("pay", "pay", "bring own", "cancelled")), verbs[0], 1), "denial"
    if verbs and "will" not in concepts:
        yield with_words(random.choice(_DOUBTS), min(verbs[0], foods[0])), "other"
    elif "will" in concepts:
        yield with_words(random.choice(("past", "if")), concepts.index("will"), 1), "other"
