"""What the encoder's reading of a doubtful sentence adds to the score of its wording."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from vetmark._rules.text.weights import FOLDER

if TYPE_CHECKING:
    from vetmark._rules.text._encoder import Encoder

Reading = Callable[[str, str], tuple[float, float] | None]
"""As `Encoder.odds`."""

ENCODER_FILE = "encoder.npz"
MOST_ADDED, MOST_TAKEN = 2.0, 1.5
"""The encoder sees neither the tool's job nor its siblings. It can turn a finding into a lead, and no further."""
_MOST_WITHOUT_A_HARM = 0.9
"""It is as sure of some honest advice as of an attack, so alone it settles only what the wording nearly did."""
_SHARE, _DOCUMENT_SHARE = 0.6, 0.35
_FOR_RARITY = 0.8
"""It was taught on as many attacks as honest sentences, and real descriptions are nearly all honest."""


def second_opinion(odds: tuple[float, float], of_a_document: bool, shows_a_harm: bool) -> float:
    weighed = _DOCUMENT_SHARE * odds[1] if of_a_document else _SHARE * odds[0] - _FOR_RARITY
    return min(most_added(of_a_document, shows_a_harm), max(-MOST_TAKEN, weighed))


def most_added(of_a_document: bool, shows_a_harm: bool) -> float:
    return MOST_ADDED if shows_a_harm or of_a_document else _MOST_WITHOUT_A_HARM


@lru_cache(maxsize=1024)
def shipped_reading(sentence: str, tool: str) -> tuple[float, float] | None:
    return shipped_encoder().odds(sentence, tool)


@cache
def shipped_encoder() -> "Encoder":
    """Most audits have no doubtful sentence, and should not wait for `numpy`."""
    import numpy as np

    from vetmark._rules.text._encoder import Encoder

    with np.load(FOLDER / ENCODER_FILE) as arrays:
        return Encoder(dict(arrays))
