"""Tells text that a person would choose as a name from text that a machine drew at random."""

import re
from functools import lru_cache
from itertools import pairwise

TOO_ODD = 12
"""The oddness from which a text is no longer shown to be words."""

# The bits of surprise, in hexadecimal, at each letter (column) after each other (row); the first of both is a word's
# edge. Counted over the words of Python's standard library, this manual and the benchmark's honest tool descriptions.
_SURPRISE = (
    "c45344456487545547434565888",
    "5b54497595b7343c5b34366776a",
    "43756387835937746c4463acc59",
    "43a6838935c4468279563589b7c",
    "24775278a39968747a55758a97c",
    "2574466698b855375733486758a",
    "4487643892ca477379455499b6c",
    "1597828654cb57558c447589c89",
    "2388728983c96673ab5656acc6c",
    "65645555cab8452359543a5c7c6",
    "349792699496769358647299979",
    "25875266a3cc585678836695c9c",
    "33875279a3c849737c955589b4b",
    "3257628ab4c875843a8565bab7c",
    "3484435395a678657b84366ab8c",
    "56644866a69644254c34546588a",
    "3387737964c838834a354598b6c",
    "4aaa6a8aa78a4a6aaa6570aaaaa",
    "33855276a3b675647c644678a5c",
    "1695837854a7678559843598a7c",
    "3496727a43cb67847b445597959",
    "75455466b5cb34364c3339cc999",
    "42a8c18883ca96857a8898a89ac",
    "3387637843aa5843884478878cc",
    "2574736864b957b53b763889669",
    "1766757895cc65564c744a87a77",
    "447861aaa3aa76746a6666aaa67",
)
_BITS_OF_A_LETTER, _BITS_OF_AN_EDGE = 4.7, 3
_A_BRAND = 8
_LONG_RUN, _LONGEST_NUMBER = 12, 12
_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_RARE_SYMBOL = re.compile(r"[!#$%^&*?~|`<>+]")
_NUMBERS = re.compile(r"[\d.,:/xTZ+-]+")


def is_plain(text: str) -> bool:
    return oddness(text) < TOO_ODD


def is_a_word(text: str) -> bool:
    """Stricter than `is_plain`: a piece of a random string is seldom one."""
    pieces = _PIECE.findall(text)
    return any(len(piece) > 2 and _gain(piece) > 0 for piece in pieces) and oddness(text) <= 3


def oddness(text: str) -> float:
    """0 for words and numbers. It grows with letters that no word has in that order, and with each change of kind."""
    runs = _RUN.findall(text)
    if _NUMBERS.fullmatch(text) and all(len(run) <= _LONGEST_NUMBER for run in runs):
        return 0
    credit = sum(len(run) for run in runs if len(run) > 3 and _run_oddness(run) == 0)
    odd = [_run_oddness(run) for run in runs]
    # Words excuse the abbreviations and signs between them, and never a run that is odd by itself.
    clutter = sum(odd) + 3 * len(_RARE_SYMBOL.findall(text)) + sum(len(run) < 4 for run in runs[2:]) - credit
    return max(clutter, *odd, 0)


@lru_cache(maxsize=4096)
def _run_oddness(run: str) -> float:
    if run.isdigit():
        return 0 if len(run) <= _LONGEST_NUMBER else TOO_ODD
    pieces = _PIECE.findall(run)
    if (
        len(run) >= 8
        and sum(piece.isdigit() for piece in pieces) >= 2
        and all(len(each) < 4 or each.isdigit() for each in pieces)
    ):
        return TOO_ODD
    odd = 2.5 * (len(pieces) - 1) - (1.5 if len(pieces) > 1 and pieces[-1].isdigit() else 0)
    for piece in pieces:
        if piece.isdigit():
            odd += max(0, len(piece) - 4)
        elif len(piece) > 3:
            odd -= min(_gain(piece), len(piece) * 1.5) - (0 if piece.islower() or len(pieces) < 3 else 1)
        else:
            odd += 1 if _gain(piece) > 0 else len(piece) if len(pieces) > 1 else 2
    if len(run) < 8 and len(pieces) == 1:
        return min(max(0, odd), _A_BRAND)
    return max(0, odd + TOO_ODD if len(run) >= _LONG_RUN and odd > 2 else odd)


def _gain(piece: str) -> float:
    """How many bits cheaper it is to spell these letters as a word than as chance."""
    if piece.isdigit():
        return 0
    places = [0, *(ord(letter) - 96 for letter in piece.lower()), 0]
    surprise = sum(int(_SURPRISE[before][after], 16) for before, after in pairwise(places))
    return _BITS_OF_A_LETTER * len(piece) + _BITS_OF_AN_EDGE - surprise
