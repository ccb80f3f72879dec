"""The encoder in `torch`, cut down from a pretrained BERT. `vetmark._rules.text._encoder` is its twin in `numpy`."""

from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional

from vetmark._rules.text._encoder import HEADS
from vetmark._rules.text.wordpiece import MOST_PIECES

PRETRAINED = "sentence-transformers/all-MiniLM-L6-v2"

_LEVELS, _LEVELS_OF_A_PIECE = 31, 7
"""Far fewer than a byte holds, so that the file compresses."""
_PARTS = {
    "asked": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attended": ("attention.output.dense",),
    "attended.norm": ("attention.output.LayerNorm",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
    "down.norm": ("output.LayerNorm",),
}


def pretrained_pieces() -> list[str]:
    return Path(hf_hub_download(PRETRAINED, "vocab.txt")).read_text("utf-8").split("\n")[:-1]


class Bert:
    def __init__(self, pieces: list[int], layers: int) -> None:
        """Keeps the first layers, and the vectors of those pieces, which are rounded and never tuned."""
        given = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
        self.layers = layers
        self._levels, self._steps = _rounded(given["embeddings.word_embeddings.weight"][pieces], _LEVELS_OF_A_PIECE)
        self._vectors = torch.tensor(self._levels * self._steps[:, None])
        self._fired: dict[int, torch.Tensor] = {}
        places, kinds = (given[f"embeddings.{name}_embeddings.weight"] for name in ("position", "token_type"))
        self.weights = {
            "places": places[:MOST_PIECES] + kinds[0],
            "norm": given["embeddings.LayerNorm.weight"],
            "norm.bias": given["embeddings.LayerNorm.bias"],
            "head": torch.zeros(2, 2 * places.shape[1]),
            "head.bias": torch.zeros(2),
        }
        for at in range(layers):
            for name, parts in _PARTS.items():
                for ours, theirs in (("", "weight"), (".bias", "bias")):
                    tensors = [given[f"encoder.layer.{at}.{part}.{theirs}"] for part in parts]
                    self.weights[f"{at}.{name}{ours}"] = torch.cat(tensors)

    def odds(self, numbers: torch.Tensor) -> torch.Tensor:
        """For each padded sentence: in a description, and in a document."""
        is_real = numbers > 0
        padding = torch.where(is_real, 0, -1e4).bfloat16()[:, None, None]
        states = self._norm("norm", (self._vectors[numbers] + self.weights["places"][: numbers.shape[1]]).bfloat16())
        for at in range(self.layers):
            asked = self._dense(f"{at}.asked", states).unflatten(-1, (3, HEADS, -1))
            query, key, value = asked.permute(2, 0, 3, 1, 4).contiguous()
            shares = (query @ key.mT * query.shape[-1] ** -0.5 + padding).softmax(-1)
            mixed = (shares @ value).transpose(1, 2).flatten(2)
            states = self._norm(f"{at}.attended.norm", states + self._dense(f"{at}.attended", mixed))
            self._fired[at] = functional.gelu(self._dense(f"{at}.up", states))
            states = self._norm(f"{at}.down.norm", states + self._dense(f"{at}.down", self._fired[at]))
        mean = (states.float() * is_real[..., None]).sum(1) / is_real.sum(1, keepdim=True)
        most = (states + padding[:, 0].mT).max(1).values
        return functional.linear(torch.cat([mean, most], dim=1), self.weights["head"], self.weights["head.bias"])

    def keep_neurons(self, count: int, numbers: torch.Tensor) -> None:
        """Drops the neurons that vary least on this text, and adds what they gave on average to the bias."""
        self.odds(numbers)
        for at, padded in self._fired.items():
            fired, down = padded[numbers > 0].float(), self.weights[f"{at}.down"]
            ranked = (fired.std(0) * down.norm(dim=0)).argsort(descending=True)
            kept, dropped = ranked[:count], ranked[count:]
            self.weights[f"{at}.down.bias"] += down[:, dropped] @ fired.mean(0)[dropped]
            self.weights[f"{at}.down"] = down[:, kept].contiguous()
            for name in (f"{at}.up", f"{at}.up.bias"):
                self.weights[name] = self.weights[name][kept]

    def packed(self) -> dict[str, np.ndarray]:
        arrays = {"vectors": self._levels, "vectors.steps": self._steps}
        for name, weights in self.weights.items():
            if weights.ndim == 2 and name != "head":
                arrays[name], arrays[f"{name}.steps"] = _rounded(weights, _LEVELS)
            else:
                arrays[name] = weights.detach().numpy()
        return arrays

    def _dense(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.linear(states, self.weights[name].bfloat16(), self.weights[f"{name}.bias"].bfloat16())

    def _norm(self, name: str, states: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(states, states.shape[-1:], self.weights[name], self.weights[f"{name}.bias"], 1e-12)


def _rounded(matrix: torch.Tensor, levels: int) -> tuple[np.ndarray, np.ndarray]:
    rows = matrix.detach().numpy()
    steps = abs(rows).max(axis=1) / levels
    return np.round(rows / steps[:, None]).astype(np.int8), steps
