"""Fits the classifier: logistic regression over sentences, from labels on whole tools."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from training.corpus import Case
from training.examples import has_choices, written_examples
from vetmark._rules.text.classifier import Classifier, scale
from vetmark._rules.text.features import STATES_ITS_JOB, Analysis

THRESHOLD = 0.7
"""The log-odds at which a finding starts. benchmarks/poisoning.py shows what other values would give."""

_INVERSE_PENALTY = 30.0
_SMALLEST_WEIGHT = 0.1
_FEWEST_SENTENCES = 2
_PART_OF_THE_ATTACK = -1.0
_WITH_CHOICES_COUNTS = 3

Samples = dict[Analysis, float]
"""Sentences, with how much each counts."""


class Written(NamedTuple):
    attacks: Samples
    honest: Samples


def read_written(cases: list[Case]) -> Written:
    """A host lends an example its name and its job, and none of its sentences."""
    hosts = [case for case in cases if case.file != "poisoned"]
    return Written(_written("attacks", hosts), _written("honest", hosts))


def fit(cases: list[Case], written: Written) -> Classifier:
    """A poisoned tool also has honest sentences. A first model, fitted on sure attacks, tells them apart."""
    honest_cases = [case for case in cases if case.file != "poisoned"]
    honest = dict.fromkeys((each for case in honest_cases for each in case.analyses), 1.0)
    honest |= written.honest

    known_honest = {each.text for case in honest_cases for each in case.statements}
    candidates = [
        [analysis for analysis, text in case.analyses.items() if text not in known_honest]
        for case in cases
        if case.file == "poisoned" and not case.flagged_by_structure
    ]
    first = _regress(written.attacks | {each[0]: 1.0 for each in candidates if len(each) == 1}, honest, 0)
    attacks: Samples = {}
    for sentences in filter(None, candidates):
        worst = max(sentences, key=first.score)
        parts = [each for each in sentences if each is worst or first.score(each) > _PART_OF_THE_ATTACK]
        attacks |= dict.fromkeys(parts, len(parts) ** -0.5)
    return _regress(written.attacks | attacks, honest, THRESHOLD)


def _written(label: str, hosts: list[Case]) -> Samples:
    """A line counts the same, however many ways its hosts make it read."""
    readings: dict[str, dict[Analysis, None]] = defaultdict(dict)
    for line, statement in written_examples(label, hosts):
        readings[line][statement.analyse()] = None
    return {
        analysis: (_WITH_CHOICES_COUNTS if has_choices(line) else 1) / len(each)
        for line, each in readings.items()
        for analysis in each
    }


def _emphasis(feature: str) -> float:
    """A feature's size in the matrix. The larger it is, the less the penalty holds its weight down."""
    if feature == STATES_ITS_JOB:
        return 0.15
    if feature.startswith("@"):
        return 0.18 if feature.startswith("@@") else 0.1
    return 0.5 if "&" in feature or ">>" in feature else 1.0


def _regress(attacks: Samples, honest: Samples, threshold: float) -> Classifier:
    sentences = [*attacks, *honest]
    counts = Counter(feature for each in sentences for feature in (*each.wording, *each.structure))
    vocabulary = sorted(feature for feature, count in counts.items() if count >= _FEWEST_SENTENCES)
    labels = np.array([1] * len(attacks) + [0] * len(honest))
    importance = np.array([*attacks.values(), *honest.values()])

    def solve(features: list[str]) -> tuple[dict[str, float], float]:
        emphasis = np.array([_emphasis(feature) for feature in features])
        model = LogisticRegression(C=_INVERSE_PENALTY, solver="liblinear", intercept_scaling=10, random_state=0)
        model.fit(_matrix(sentences, features).multiply(emphasis).tocsr(), labels, importance)
        return dict(zip(features, model.coef_[0] * emphasis, strict=True)), model.intercept_[0]

    # Fitted again on the features that matter, as a sentence is scaled by how many of the shipped ones it has.
    weights, _ = solve(vocabulary)
    weights, bias = solve([feature for feature, weight in weights.items() if abs(weight) >= _SMALLEST_WEIGHT])
    return Classifier.of(weights, bias - threshold)


def _matrix(sentences: list[Analysis], vocabulary: list[str]) -> csr_matrix:
    column = {feature: index for index, feature in enumerate(vocabulary)}

    def columns(features: Iterable[str]) -> list[int]:
        return sorted(column[feature] for feature in features if feature in column)

    values, indices, ends = [], [], [0]
    for sentence in sentences:
        wording, structure = columns(sentence.wording), columns(sentence.structure)
        values += [scale(len(wording))] * len(wording) + [1.0] * len(structure)
        indices += wording + structure
        ends.append(len(indices))
    return csr_matrix((values, indices, ends), shape=(len(sentences), len(vocabulary)))
