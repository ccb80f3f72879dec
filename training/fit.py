"""Fits the screen, the regressions and the encoder on sentences, from labels on lines and on whole tools."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from training.corpus import Case
from training.regression import matrix_of, scaled, solve
from training.samples import ATTACK_IN_A_DESCRIPTION, HONEST, Material, Sample
from vetmark._rules.text._encoder import Encoder
from vetmark._rules.text.classifier import Classifier, score_of
from vetmark._rules.text.screen import Screen, cues_of
from vetmark._rules.text.second_opinion import shipped_reading
from vetmark._rules.text.weights import Weights, rounded

THRESHOLD, DOCUMENT_THRESHOLD = -0.85, -0.4
"""The log-odds at which a finding starts. benchmarks/poisoning.py shows what other values would give."""

_SMALLEST_WEIGHT = 0.26
_PART_OF_THE_ATTACK = -1.0
_SCREEN_PENALTY = 15.0
_A_MISS_AT_THE_SCREEN_COUNTS = 15
_HONEST_SHARE_THAT_PASSES = 0.17


class Fitted(NamedTuple):
    descriptions: Classifier
    documents: Classifier
    """Without weights where the cases hold no documents."""
    encoder: dict[str, np.ndarray] | None
    """None where the shipped one is kept."""


def fit(cases: list[Case], material: Material, tunes_the_encoder: bool = False) -> Fitted:
    """A poisoned tool also has honest sentences. A first model, fitted without those tools, tells them apart."""
    real = material.real(cases)
    poisoned = [
        [material.sample(each, ATTACK_IN_A_DESCRIPTION) for each in case.statements if each.text not in real]
        for case in cases
        if case.file == "poisoned" and not case.flagged_by_structure
    ]
    samples = [*material.written, *real.values(), *chain(*poisoned)]
    features, present = matrix_of([each.wording for each in samples])
    labels, importance = np.array([each.labels for each in samples]), np.array([each.weight for each in samples])
    is_real = np.array([real.get(each.text) is each for each in samples])
    labels[is_real, 0] = 0  # READMEs teach that chatty prose is honest, which descriptions alone have too little of
    start = len(samples) - sum(map(len, poisoned))
    importance[start:] = 0
    scores = solve(present, labels[:, 0], importance).decision_function(scaled(present))
    for tool in filter(None, poisoned):
        own = scores[start : start + len(tool)]
        parts = own >= min(own.max(), _PART_OF_THE_ATTACK)
        importance[start : start + len(tool)] = parts / parts.sum() ** 0.5
        start += len(tool)

    def weights(column: int, importance: np.ndarray, threshold: float) -> Weights:
        """Fitted again on the features that matter, as a sentence is scaled by how many of the shipped ones it has."""
        kept = np.flatnonzero(abs(solve(present, labels[:, column], importance).coef_[0]) >= _SMALLEST_WEIGHT)
        model = solve(present[:, kept], labels[:, column], importance)
        return rounded(dict(zip(features[kept], model.coef_[0], strict=True)), model.intercept_[0] - threshold)

    screen = Screen(_fit_screen(samples, importance, is_real))
    documents: Weights = {}
    if any(case.file == "documents" for case in cases):
        documents = weights(1, importance * [each.document_weight for each in samples], DOCUMENT_THRESHOLD)
    descriptions = weights(0, importance, THRESHOLD)
    encoder = None
    if tunes_the_encoder:
        from training.encoder import fit_encoder  # torch is large, and only this needs it

        first = len(material.written) + len(real)
        encoder = fit_encoder(
            material.written,
            [each for each, counts in zip(samples[first:], importance[first:], strict=True) if counts],
            [each for each in real.values() if screen.passes(each.text)],
            lambda each: score_of(frozenset(each.wording), descriptions if each.labels == HONEST else documents),
        )
    classifier = Classifier(screen, descriptions, Encoder(encoder).odds if encoder else shipped_reading)
    return Fitted(classifier, classifier._replace(weights=documents, reads_documents=True), encoder)


def _fit_screen(samples: list[Sample], importance: np.ndarray, is_real: np.ndarray) -> Weights:
    """No weight may be negative, which scikit-learn's regression cannot ask."""
    cues, counts = matrix_of([cues_of(each.text) for each in samples])
    labels = np.array([each.labels[0] == 1 for each in samples])
    importance = importance * np.where(labels, _A_MISS_AT_THE_SCREEN_COUNTS, 1)

    def loss_and_slope(point: np.ndarray) -> tuple[float, np.ndarray]:
        bias, weights = point[0], point[1:]
        odds = counts @ weights + bias
        errors = importance * (expit(odds) - labels)
        loss = (importance * (np.logaddexp(0, odds) - labels * odds)).sum() + _SCREEN_PENALTY * (weights**2).sum() / 2
        return loss, np.r_[errors.sum(), counts.T @ errors + _SCREEN_PENALTY * weights]

    bounds = [(None, None)] + [(0, None)] * len(cues)
    best = minimize(loss_and_slope, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-5)
    of_real = (counts @ best.x[1:])[is_real & [each.labels == HONEST for each in samples]]
    return rounded(dict(zip(cues, best.x[1:], strict=True)), -np.quantile(of_real, 1 - _HONEST_SHARE_THAT_PASSES))
