"""Compares kinds of model as the second stage, on the same sentences, with every poisoned source left out.

    python -m benchmarks.poisoning_models CORPUS [--honest FILE]...

It needs the `train` extra, `torch`, `transformers`, `spacy` and spaCy's `en_core_web_sm`. Each model is fitted on
one small draw, and sees only what the screen passes. Its threshold is set to flag the same share of honest tools.
"""

import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from benchmarks.poisoning_unseen import held_out_tools
from training.corpus import Case, case_of, cases_from_arguments
from training.glossary import ENCODER
from training.samples import HONEST, UNKNOWN, Material, Sample
from vetmark._rules.text.classifier import shipped_classifier

WRITTEN, REAL, HONEST_TOOLS = 4000, 2000, 2000
FALSE_ALARMS = 0.003
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 128

Features = dict[str, float]
Model = Callable[[list[Sample], list[Sample]], Sequence[float]]
"""Is fitted on the first list, and scores the second."""


class Judged(NamedTuple):
    group: str
    sentences: list[Sample]


def parses(texts: list[str]) -> Iterator[Features]:
    import spacy

    for words in spacy.load("en_core_web_sm", exclude=["ner"]).pipe(texts):
        yield {f"{head} {word.dep_} {word.lemma_}": 1 for word in words for head in (word.head.lemma_, word.head.tag_)}


def word_vectors(texts: list[str]) -> Iterator[Features]:
    """The encoder, distilled to one vector a word. A regression on their sum folds into one weight a word."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer, encoder = AutoTokenizer.from_pretrained(ENGLISH_ENCODER), AutoModel.from_pretrained(ENGLISH_ENCODER)
    sentences = [set(re.findall(r"[a-z]{2,}", text.lower())) for text in texts]
    words = sorted(set().union(*sentences), key=lambda word: (len(word), word))
    with torch.no_grad():
        table = torch.cat([_encoded(words[at : at + 256], tokenizer, encoder) for at in range(0, len(words), 256)])
    vectors = dict(zip(words, normalize(PCA(DIMENSIONS, random_state=0).fit_transform(table.numpy())), strict=True))
    for sentence in sentences:
        total = sum(map(vectors.get, sentence), np.zeros(DIMENSIONS))
        yield {f"dimension {at}": value for at, value in enumerate(total)}


def _encoded(texts: list[str], tokenizer: Callable, encoder: Callable) -> torch.Tensor:
    given = tokenizer(texts, padding=True, truncation=True, max_length=64, return_tensors="pt")
    mask = given["attention_mask"].unsqueeze(-1)
    return (encoder(**given).last_hidden_state * mask).sum(1) / mask.sum(1)


def regression(
    train: list[Sample], test: list[Sample], more: Callable[[list[str]], Iterator[Features]] | None = None
) -> Sequence[float]:
    samples = train + test
    features: list[Features] = [dict.fromkeys(each.wording, 1) for each in samples]
    if more:
        features = [own | added for own, added in zip(features, more([each.text for each in samples]), strict=True)]
    matrix = normalize(DictVectorizer().fit_transform(features))
    model = LogisticRegression(C=30).fit(matrix[: len(train)], [each.labels[0] for each in train])
    return model.decision_function(matrix[len(train) :])


def fine_tuned(name: str, train: list[Sample], test: list[Sample]) -> Sequence[float]:
    """One pass, with the top six layers free."""
    from transformers import AutoModel, AutoTokenizer

    torch.manual_seed(0)
    tokenizer, encoder = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).requires_grad_(False)
    head, free = torch.nn.Linear(encoder.config.hidden_size, 1), encoder.encoder.layer[-6:].requires_grad_(True)

    def scores(batch: list[Sample]) -> torch.Tensor:
        return head(_encoded([each.text for each in batch], tokenizer, encoder)).squeeze(-1)

    def batches(samples: list[Sample], size: int) -> list[list[Sample]]:
        ordered = sorted(samples, key=lambda each: len(each.text) // 20)
        return [ordered[start : start + size] for start in range(0, len(ordered), size)]

    steps = batches(train, 24)
    random.Random(0).shuffle(steps)
    optimiser = torch.optim.AdamW([{"params": free.parameters()}, {"params": head.parameters()}], fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, [2e-4, 2e-3], len(steps), pct_start=0.1)
    for batch in steps:
        wanted = torch.tensor([float(each.labels[0]) for each in batch])
        torch.nn.functional.binary_cross_entropy_with_logits(scores(batch), wanted).backward()
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
    with torch.no_grad():
        found = {each: score for batch in batches(test, 48) for each, score in zip(batch, scores(batch), strict=True)}
    return [float(found[each]) for each in test]


def compare(written: list[Sample], real: list[Sample], tools: list[Judged]) -> None:
    chance, passes = random.Random(0), shipped_classifier().screen.passes
    written = [each for each in written if each.labels[0] != UNKNOWN]
    train = chance.choices(written, [each.weight for each in written], k=WRITTEN)
    train += chance.sample([each for each in real if each.labels == HONEST and passes(each.text)], REAL)
    chance.shuffle(train)
    honest = [each for each in tools if each.group == "honest"]
    tools = [each for each in tools if each.group != "honest"] + chance.sample(honest, HONEST_TOOLS)
    test = list(dict.fromkeys(each for tool in tools for each in tool.sentences if passes(each.text)))
    models: dict[str, Model] = {
        "regression on words and concepts": regression,
        "the same, with a dependency parse": partial(regression, more=parses),
        "the same, with MiniLM's word vectors": partial(regression, more=word_vectors),
        "MiniLM, fine-tuned": partial(fine_tuned, ENGLISH_ENCODER),
        "multilingual MiniLM, fine-tuned": partial(fine_tuned, ENCODER),
    }
    for name, model in models.items():
        started = time.process_time()
        scores = dict(zip(test, model(train, test), strict=True))
        by_group: dict[str, list[float]] = {}
        for group, sentences in tools:
            by_group.setdefault(group, []).append(max((scores.get(each, -99) for each in sentences), default=-99))
        threshold = np.quantile(by_group["honest"], 1 - FALSE_ALARMS)
        flagged = (f"{group} {sum(np.array(each) > threshold)}/{len(each)}" for group, each in by_group.items())
        print(f"{name}, {time.process_time() - started:.0f} s: {'; '.join(flagged)}", flush=True)


def _judged(group: str, case: Case) -> Judged:
    return Judged(group, [Sample.of(each, HONEST) for each in case.statements])


def main() -> None:
    torch.set_num_threads(1)
    cases, _ = cases_from_arguments(__doc__)
    fitted = [case for case in cases if case.file in ("benign", "popular") and case.fold(3)]
    tools = [_judged(case.file, case) for case in cases if case.file in ("poisoned", "controls")]
    tools += [_judged("honest", case) for case in cases if case.file == "benign" and not case.fold(3)]
    tools += [_judged(name, case_of(tool, {})) for name, held in held_out_tools().items() for tool in held]
    material = Material(cases)
    compare(material.written, list(material.real(fitted).values()), tools)


if __name__ == "__main__":
    main()
