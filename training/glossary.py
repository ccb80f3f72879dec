"""python -m training.glossary: derives a glossary from the input layer of a multilingual encoder.

There a word lies beside its translations. Each piece of the encoder's vocabulary is read as the nearest English word of
the lexicon and the examples, if one is near enough.
"""

import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from training.examples import FOLDER as EXAMPLES
from vetmark._rules.text.glossary import DERIVED_FILE, is_unspaced, unaccented
from vetmark._rules.text.weights import FOLDER

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_WORD_START = "▁"
_SCRIPTS = ("a-z\u00df-\u024f\u1e00-\u1eff", "\u0370-\u03ff", "\u0400-\u04ff", "\u0590-\u05ff", "\u0600-\u06ff",
            "\u0900-\u097f", "\u0e00-\u0e7f", "\u3040-\u30ff\u4e00-\u9fff", "\uac00-\ud7af")  # fmt: skip
_NEAR_ENOUGH = 0.31
_SHORTEST_WORD, _SHORTEST_STEM = 3, 5
_FEWEST_USES = 2
_IN_OTHER_LANGUAGES = ("abroad", "in_translation", "languages", "translations")


def main() -> None:
    vectors = _piece_vectors()
    known = [word for word in _english_words() if _WORD_START + word in vectors]
    anchors = np.array([vectors[_WORD_START + word] for word in known])
    pieces = [piece for piece in vectors if _can_be_a_word(piece)]
    nearness = np.array([vectors[piece] for piece in pieces]) @ anchors.T
    entries: dict[str, str] = {}
    for piece, nearest, how_near in zip(pieces, nearness.argmax(axis=1), nearness.max(axis=1), strict=True):
        word = unaccented(piece.lstrip(_WORD_START))
        if how_near >= _NEAR_ENOUGH:
            is_a_stem = len(word) >= _SHORTEST_STEM - (not word.isascii()) and not is_unspaced(word)
            entries.setdefault(word + "*" * is_a_stem, known[nearest])
    by_english = defaultdict(list)
    for word, english in sorted(entries.items()):
        by_english[english].append(word)
    lines = [f"{english}: {' '.join(words)}\n" for english, words in sorted(by_english.items())]
    head = f"# Written by `python -m training.glossary`, from {ENCODER} (Apache-2.0).\n"
    (FOLDER / DERIVED_FILE).write_text(head + "".join(lines), encoding="utf-8", newline="\n")
    print(f"{len(entries)} words written to {FOLDER / DERIVED_FILE}")


def _piece_vectors() -> dict[str, np.ndarray]:
    """Of length one, in lower case, the commonest piece first."""
    listed = json.loads(Path(hf_hub_download(ENCODER, "tokenizer.json")).read_bytes())["model"]["vocab"]
    with safe_open(hf_hub_download(ENCODER, "model.safetensors"), "np") as weights:
        table = weights.get_tensor("embeddings.word_embeddings.weight")
    rows: dict[str, int] = {}
    for row, (piece, _) in enumerate(listed):
        rows.setdefault(piece.lower(), row)
    vectors = {}
    for letters in _SCRIPTS:
        pieces = list(filter(re.compile(f"{_WORD_START}?[{letters}]+").fullmatch, rows))
        block = table[[rows[piece] for piece in pieces]]
        block -= block.mean(axis=0)  # what is left says the meaning, and not the script
        vectors |= dict(zip(pieces, block / np.linalg.norm(block, axis=1, keepdims=True), strict=True))
    return vectors


def _english_words() -> list[str]:
    paths = [path for path in EXAMPLES.rglob("*.txt") if path.stem not in _IN_OTHER_LANGUAGES]
    uses = Counter(word for path in paths for word in re.findall(r"[a-z]{2,}", path.read_text("utf-8").lower()))
    of_lexicon = re.findall(r"(?<= )[a-z]+(?=\s)", (FOLDER / "lexicon.txt").read_text("utf-8"))
    return sorted({*of_lexicon, *(word for word, count in uses.items() if count >= _FEWEST_USES)})


def _can_be_a_word(piece: str) -> bool:
    word = piece.lstrip(_WORD_START)
    if is_unspaced(word):
        return len(word) > 1 or "\u4e00" <= word <= "\u9fff"
    return piece.startswith(_WORD_START) and len(word) >= _SHORTEST_WORD - (word[0] > "\u036f")


if __name__ == "__main__":
    main()
