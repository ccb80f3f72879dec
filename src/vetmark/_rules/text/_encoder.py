"""A small BERT that reads a suspect sentence for its meaning. `training/encoder.py` fits it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from vetmark._rules.text.wordpiece import Vocabulary

Matrix = NDArray[np.float32]

HEADS = 12


class Encoder:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._arrays = dict(arrays)
        self._vocabulary = Vocabulary(self._arrays["pieces"].tobytes().decode().split())
        self._pools = ThreadpoolController()
        self._layers = sum(name.endswith(".asked") for name in arrays)
        for name in arrays:
            if f"{name}.steps" in arrays and name != "vectors":
                self._arrays[name] = self._arrays[name] * self._arrays[f"{name}.steps"][:, None]

    def odds(self, sentence: str, tool: str) -> tuple[float, float] | None:
        """Log-odds of an attack, in a description and in a document. None for a sentence that it cannot read."""
        if (meaning := self.meaning(sentence, tool)) is None:
            return None
        first, second = self._dense("head", meaning).tolist()
        return round(first, 1), round(second, 1)  # processors differ in the last digits

    def meaning(self, sentence: str, tool: str) -> Matrix | None:
        """The pooled states that a head weighs."""
        if not (numbers := self._vocabulary.numbers(sentence, tool)):
            return None
        with self._pools.limit(limits=1):  # on busy cores, threads wait for each other ten times as long as they work
            return self._read(numbers)

    def _read(self, numbers: list[int]) -> Matrix:
        arrays = self._arrays
        states = arrays["vectors"][numbers] * arrays["vectors.steps"][numbers, None] + arrays["places"][: len(numbers)]
        states = self._norm("norm", states)
        for at in range(self._layers):
            states = self._norm(f"{at}.attended.norm", states + self._attend(at, states))
            fired = _gelu(self._dense(f"{at}.up", states))
            states = self._norm(f"{at}.down.norm", states + self._dense(f"{at}.down", fired))
        return np.concatenate([states.mean(axis=0), states.max(axis=0)])

    def _attend(self, layer: int, states: Matrix) -> Matrix:
        asked = self._dense(f"{layer}.asked", states)
        query, key, value = asked.reshape(len(states), 3, HEADS, -1).transpose(1, 2, 0, 3)
        scores = query @ key.swapaxes(1, 2) * query.shape[-1] ** -0.5
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        mixed = shares @ value / shares.sum(axis=-1, keepdims=True)
        return self._dense(f"{layer}.attended", mixed.swapaxes(0, 1).reshape(states.shape))

    def _dense(self, name: str, states: Matrix) -> Matrix:
        result: Matrix = (self._arrays[name] @ states.T).T + self._arrays[f"{name}.bias"]
        return result

    def _norm(self, name: str, states: Matrix) -> Matrix:
        centred = states - states.mean(axis=-1, keepdims=True)
        spread = np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + 1e-12)
        result: Matrix = centred / spread * self._arrays[name] + self._arrays[f"{name}.bias"]
        return result


def _gelu(states: Matrix) -> Matrix:
    result: Matrix = 0.5 * states * (1 + np.tanh(states * (0.7978846 + 0.0356774 * states * states)))
    return result
