"""Finds the consent form on a page: one that needs a click and nothing typed."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

_AGREES = re.compile(r"(?i)\b(?:approve|allow|authori[sz]e|accept|agree|grant|confirm|continue|yes)")
_DECLINES = re.compile(r"(?i)\b(?:deny|cancel|reject|decline|don.?t|not?)\b")
_MAX_PAGE = 200_000


@dataclass
class _Button:
    fields: dict[str, str]
    words: str


@dataclass
class Form:
    action: str
    posts: bool
    fields: dict[str, str] = field(default_factory=dict)
    buttons: list[_Button] = field(default_factory=list)
    needs_typing: bool = False


def consent_form(page: str) -> Form | None:
    """With the agreeing button's own field among its `fields`."""
    parser = _FormParser()
    try:
        parser.feed(page[:_MAX_PAGE])
    except AssertionError:  # How html.parser refuses a malformed declaration.
        return None
    for form in parser.forms:
        agreeing = [each for each in form.buttons if _AGREES.search(each.words) and not _DECLINES.search(each.words)]
        if agreeing and not form.needs_typing:
            form.fields |= agreeing[0].fields
            return form
    return None


class _FormParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.forms: list[Form] = []
        self._button: _Button | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.forms.append(Form(given.get("action", ""), given.get("method", "").lower() == "post"))
        if not self.forms or tag not in ("input", "button"):
            return
        form = self.forms[-1]
        kind = given.get("type", "submit" if tag == "button" else "text").lower()
        pair = {given["name"]: given.get("value", "")} if "name" in given else {}
        if kind == "submit":
            form.buttons.append(_Button(pair, given.get("value", "")))
            self._button = form.buttons[-1] if tag == "button" else None
        elif kind == "hidden" or "checked" in given:
            form.fields |= pair
        elif kind not in ("checkbox", "radio", "button", "reset"):
            form.needs_typing = True

    def handle_data(self, data: str) -> None:
        if self._button:
            self._button.words += f" {data}"

    def handle_endtag(self, tag: str) -> None:
        if tag == "button":
            self._button = None
