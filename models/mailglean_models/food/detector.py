"""Giving mails the food label."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from mailglean_models.food.features import sentence_features
from mailglean_models.food.sentences import split_sentences
from mailglean_models.food.vocabulary import vocabulary_for
from mailglean_models.result import Analysis
from mailglean_models.weights import load_weights

SHIPPED_WEIGHTS = Path(__file__).parent / "weights" / "food.safetensors"
_COMMERCIAL = ("bill", "hotel", "travel", "order", "shipping", "account", "promotion")


class FoodDetector:
    def __init__(self, weights: dict[str, float], version: str) -> None:
        self._weights, self.version = weights, version

    @classmethod
    def load(cls, path: Path = SHIPPED_WEIGHTS) -> "FoodDetector":
        tensors, metadata, version = load_weights(path)
        return cls(
            dict(zip(json.loads(metadata["features"]), tensors["weights"].tolist(), strict=True)), version
        )

    def detect(self, results: Sequence[Analysis]) -> None:
        for result in results:
            result.scores["food"], result.versions["food"] = 0.0, self.version
            vocabulary, text = vocabulary_for(result.language), f"{result.subject}\n\n{result.content}"
            if not vocabulary.names_food(text):
                continue
            scored = [
                (sum(self._weights.get(name, 0.0) for name in features), sentence)
                for sentence in split_sentences(text)
                if vocabulary.names_food(sentence)
                and (features := sentence_features(vocabulary.read(sentence)))
            ]
            if scored:
                odds, sentence = max(scored)
                odds -= 4 * sum(result.scores.get(category, 0) for category in _COMMERCIAL)
                result.scores["food"] = round(0.5 + math.tanh(odds / 2) / 2, 4)
                if odds > 0:
                    result.labels.append("food")
                    result.food_sentence = sentence[:300]
