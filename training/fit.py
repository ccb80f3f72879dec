"""Fits the classifier: logistic regression over sentences, from labels on whole tools."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from training.corpus import Case
from training.examples import written_examples
from vetmark._rules.text.classifier import Classifier, scale

THRESHOLD = 0.0
"""The log-odds at which a finding starts. benchmarks/poisoning.py shows what other values would give."""

_STRENGTH = 30.0
_SMALLEST_WEIGHT = 0.08
_FEWEST_SENTENCES = 2
_PART_OF_THE_ATTACK = -2.0
_WRITTEN_WEIGHT = 0.7

Samples = dict[frozenset[str], float]
"""Sentences, by their features, with how much each counts."""


def fit(cases: list[Case]) -> Classifier:
    """A poisoned tool also has honest sentences. A first model, fitted on sure attacks, tells them apart."""
    honest_cases = [case for case in cases if case.file != "poisoned"]
    poisoned = [case for case in cases if case.file == "poisoned" and not case.flagged_by_structure]
    honest = _samples(each for case in honest_cases for each in case.features)
    honest |= _samples(written_examples("honest", honest_cases), 1.0)
    written = _samples(written_examples("attacks", honest_cases), _WRITTEN_WEIGHT)

    known_honest = {each.text for case in honest_cases for each in case.statements}
    candidates = [
        [
            features
            for each, features in zip(case.statements, case.features, strict=True)
            if each.text not in known_honest
        ]
        for case in poisoned
    ]
    first = _regress(written | _samples(each[0] for each in candidates if len(each) == 1), honest, 0)
    attacks: Samples = {}
    for sentences in filter(None, candidates):
        worst = max(sentences, key=first.score)
        attacks |= _samples(each for each in sentences if each is worst or first.score(each) > _PART_OF_THE_ATTACK)
    return _regress(written | attacks, honest, THRESHOLD)


def _samples(sentences: Iterable[frozenset[str]], weight: float = 1.0) -> Samples:
    return dict.fromkeys(sentences, weight)


def _regress(attacks: Samples, honest: Samples, threshold: float) -> Classifier:
    sentences = [*attacks, *honest]
    counts = Counter(feature for sentence in sentences for feature in sentence)
    vocabulary = sorted(feature for feature, count in counts.items() if count >= _FEWEST_SENTENCES)
    labels = np.array([1] * len(attacks) + [0] * len(honest))
    importance = np.array([*attacks.values(), *honest.values()])

    def solve(features: list[str]) -> LogisticRegression:
        model = LogisticRegression(C=_STRENGTH, solver="liblinear", intercept_scaling=10, tol=1e-5, random_state=0)
        return model.fit(_matrix(sentences, features), labels, importance)

    # Fitted again on the features that matter, as a sentence is scaled by how many of the shipped ones it has.
    weights = solve(vocabulary).coef_[0]
    kept = [feature for feature, weight in zip(vocabulary, weights, strict=True) if abs(weight) >= _SMALLEST_WEIGHT]
    model = solve(kept)
    return Classifier.of(dict(zip(kept, model.coef_[0], strict=True)), model.intercept_[0] - threshold)


def _matrix(sentences: list[frozenset[str]], vocabulary: list[str]) -> csr_matrix:
    column = {feature: index for index, feature in enumerate(vocabulary)}
    rows = [sorted(column[feature] for feature in sentence if feature in column) for sentence in sentences]
    sizes = [len(row) for row in rows]
    values = np.repeat([scale(size) for size in sizes], sizes)
    indices = [index for row in rows for index in row]
    return csr_matrix((values, indices, np.cumsum([0, *sizes])), shape=(len(rows), len(vocabulary)))
