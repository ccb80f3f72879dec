"""A linear model over a sentence's features. `training/` fits it."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files

from vetmark._rules.text.features import Analysis
from vetmark._rules.text.words import Word

WEIGHTS_FILE = "weights.tsv"
_BIAS = "<bias>"
_STORED_AS = 100
"""Weights are stored as whole hundredths."""
_DAMPING = 20
_WORTH_A_LOOK = 2800
_MOST_REMEMBERED = 1 << 15


def scale(known_features: int) -> float:
    """What each feature of the wording counts for, so that a long sentence is not suspect for its length."""
    return 1 / math.sqrt(known_features + _DAMPING)


@dataclass(frozen=True)
class Classifier:
    weights: dict[str, int]

    def score(self, analysis: Analysis) -> float:
        """Log-odds that the sentence attacks the model, shifted so that a finding starts at zero."""
        known = list(filter(None, map(self.weights.get, analysis.wording)))
        structure = sum(self.weights.get(feature, 0) for feature in analysis.structure)
        return (sum(known) * scale(len(known)) + structure + self.weights[_BIAS]) / _STORED_AS

    def is_worth_a_look(self, words: list[Word]) -> bool:
        """A quick sum of the words that speak for an attack. Those that speak against one cannot lower it."""
        return sum(map(self._alarm.__getitem__, words)) >= _WORTH_A_LOOK

    @cached_property
    def _alarm(self) -> "_Alarm":
        return _Alarm(self.weights)

    @classmethod
    def of(cls, weights: dict[str, float], bias: float) -> "Classifier":
        rounded = {feature: round(weight * _STORED_AS) for feature, weight in weights.items()}
        return cls({feature: each for feature, each in rounded.items() if each} | {_BIAS: round(bias * _STORED_AS)})

    def as_text(self) -> str:
        return "".join(f"{feature}\t{weight}\n" for feature, weight in sorted(self.weights.items()))


class _Alarm(dict[Word, int]):
    def __init__(self, weights: dict[str, int]) -> None:
        self._weights = weights

    def __missing__(self, word: Word) -> int:
        features = (word.stem, f"={word.concept}", f"beyond-job:{word.concept}")
        alarm = max(0, sum(self._weights.get(feature, 0) for feature in features))
        if len(self) < _MOST_REMEMBERED:
            self[word] = alarm
        return alarm


@cache
def shipped_classifier() -> Classifier:
    cells = files("vetmark._rules.text").joinpath(WEIGHTS_FILE).read_text(encoding="utf-8").replace("\n", "\t")
    fields = cells.split("\t")
    return Classifier(dict(zip(fields[:-1:2], map(int, fields[1::2]), strict=True)))
