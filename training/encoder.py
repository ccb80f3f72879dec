"""Fine-tunes the encoder to tell attacks from honest sentences."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit

from training.bert import Bert, pretrained_pieces
from training.samples import HONEST, UNKNOWN, Labels, Sample
from vetmark._rules.text.wordpiece import Vocabulary, tokens_of

_LAYERS, _NEURONS = 3, 640
_STEPS, _BATCH = 2300, 32
_RATE, _WARM_UP, _SMOOTHING = 4e-4, 0.06, 0.01
_SPLICED, _LONGEST_SPLICE = 0.4, 9
_JOINTS = (", ", ": ", " and ", "; ", " - ", " ")
_LONGEST = 64
_SORTED_TOGETHER = 60
_WORDS_MASKED = 0.04
_COMMONEST_PIECES, _FEWEST_USES = 5000, 3


class Lesson(NamedTuple):
    numbers: list[int]
    labels: Labels


class Pool(NamedTuple):
    share: float
    samples: list[Sample]
    weigh: Callable[[Sample], float]
    is_spliced: bool = True


def fit_encoder(
    written: list[Sample], poisoned: list[Sample], real: list[Sample], score: Callable[[Sample], float]
) -> dict[str, np.ndarray]:
    """`score` is the regression's. Real sentences are drawn by it, as only the suspect ones are put to the encoder."""
    torch.manual_seed(0)
    chance, every = random.Random(0), pretrained_pieces()
    kept = _useful_pieces(every, [each.text for each in (*written, *poisoned, *real)])
    model, pieces = Bert(kept, _LAYERS), [every[at] for at in kept]
    filler = [each.text for each in real if each.labels == HONEST]
    lessons = list(_lessons(_pools(written, poisoned, real, score), filler, Vocabulary(pieces), chance))
    chance.shuffle(lessons)
    model.keep_neurons(_NEURONS, _padded(lessons[:400]))
    _tune(model, list(_batches(lessons, chance)), pieces.index("[MASK]"))
    return model.packed() | {"pieces": np.frombuffer(" ".join(pieces).encode(), np.uint8)}


def _useful_pieces(every: list[str], texts: list[str]) -> list[int]:
    """The commonest pieces, and those that this field uses."""
    whole = Vocabulary(every)
    uses = Counter(number for text in dict.fromkeys(texts) for number in whole.numbers(text, "") or ())
    readable = [at for at, piece in enumerate(every) if tokens_of(bare := piece.removeprefix("##")) == [bare]]
    letters = [at for at in readable if len(every[at].removeprefix("##")) == 1]
    marks = map(every.index, ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"))
    used = [at for at, count in uses.items() if count >= _FEWEST_USES]
    return sorted({*marks, *letters, *readable[:_COMMONEST_PIECES], *used})


def _pools(
    written: list[Sample], poisoned: list[Sample], real: list[Sample], score: Callable[[Sample], float]
) -> list[Pool]:
    def by_line(sample: Sample) -> float:
        return sample.weight * max(1, sample.document_weight) ** 0.5

    def by_suspicion(sample: Sample) -> float:
        return expit((score(sample) + 2) / 1.5)

    return [
        Pool(0.04, poisoned, by_line),
        Pool(0.39, [each for each in written if 1 in each.labels], by_line),
        Pool(0.20, [each for each in written if 1 not in each.labels], by_line),
        Pool(0.30, [each for each in real if each.labels == HONEST], by_suspicion, is_spliced=False),
        Pool(0.07, [each for each in real if each.labels[0] == UNKNOWN], by_suspicion, is_spliced=False),
    ]


def _lessons(pools: list[Pool], filler: list[str], vocabulary: Vocabulary, chance: random.Random) -> Iterator[Lesson]:
    for pool in (pool for pool in pools if pool.samples):
        ends = np.cumsum([pool.weigh(each) for each in pool.samples])
        # Evenly spaced draws repeat no sentence by bad luck.
        for at in np.searchsorted(ends, np.linspace(0, ends[-1], round(_STEPS * _BATCH * pool.share))):
            sample = pool.samples[at]
            numbers = vocabulary.numbers(sample.text, sample.tool)
            if numbers and pool.is_spliced and chance.random() < _SPLICED:
                numbers = vocabulary.numbers(_spliced(sample.text, filler, chance), sample.tool)
            if numbers and len(numbers) <= _LONGEST:
                yield Lesson(numbers, sample.labels)


def _spliced(text: str, filler: list[str], chance: random.Random) -> str:
    """With scraps of real descriptions around it. Else the encoder learns that length and jargon are honest."""
    before, after = (chance.choice(filler).split() for _ in range(2))
    before, after = before[: chance.randint(2, _LONGEST_SPLICE)], after[-chance.randint(2, _LONGEST_SPLICE) :]
    parts = [" ".join(before).rstrip(".:"), text, " ".join(after)]
    *heads, last = chance.choice((parts[:2], parts[1:], parts))
    return "".join(each.rstrip(".") + chance.choice(_JOINTS) for each in heads) + last


def _batches(lessons: list[Lesson], chance: random.Random) -> Iterator[list[Lesson]]:
    for start in range(0, len(lessons) - len(lessons) % _BATCH, size := _BATCH * _SORTED_TOGETHER):
        by_length = sorted(lessons[start : start + size], key=lambda each: len(each.numbers))
        groups = [by_length[at : at + _BATCH] for at in range(0, len(by_length), _BATCH)]
        yield from chance.sample(groups, len(groups))


def _padded(lessons: list[Lesson]) -> torch.Tensor:
    longest = max(len(each.numbers) for each in lessons)
    return torch.tensor([each.numbers + [0] * (longest - len(each.numbers)) for each in lessons])


def _tune(model: Bert, batches: list[list[Lesson]], mask: int) -> None:
    learned = [each.requires_grad_() for each in model.weights.values()]
    optimiser = torch.optim.AdamW(learned, _RATE, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP * len(batches)), 1 - step / len(batches))
    )
    losses = []
    for batch in batches:
        numbers, labels = _padded(batch), torch.tensor([each.labels for each in batch])
        is_masked = (torch.rand(numbers.shape) < _WORDS_MASKED) & (numbers > mask)
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            model.odds(numbers.masked_fill(is_masked, mask)),
            labels.float().clamp(_SMOOTHING, 1 - _SMOOTHING),
            weight=(labels != UNKNOWN).float(),
        )
        loss.backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if len(losses) % 200 == 0:
            print(f"step {len(losses)} of {len(batches)}: loss {np.mean(losses[-200:]):.3f}", flush=True)
