"""Command-line options, as settings with the defaults that the code declares."""

import re

from vetmark._code.library import Known
from vetmark._code.solver.invocation import Invocation, fields_of
from vetmark._code.solver.machine import Machine
from vetmark._code.solver.settings import setting
from vetmark._code.solver.values import FALSE, NONE, TRUE, Const, External, Record, Value, is_callable, string_of

_FLAG = re.compile(r"--(\w[\w-]*)")


class Options:
    """An observer of set-up."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.defaults: dict[str, Value] = {}
        """By the option's name, with hyphens."""

    def __call__(self, call: Invocation, known: Known) -> Value | None:
        if "option" in known.roles:
            self._declare(call)
            # It gives the parser back, and a chain of twenty would be too long to name.
            is_fluent = call.site.file.language != "python" and call.name.endswith((".option", ".options"))
            return call.receiver if is_fluent else None
        if "options" in known.roles:
            fields: dict[str, Value] = {}
            for name, default in self.defaults.items():
                value = setting(self._machine, Const(f"--{name}"), default, call.site)
                camel = re.sub(r"-(\w)", lambda match: match[1].upper(), name)
                fields[name.replace("-", "_")] = fields[camel] = value
            return External(call.name + "()", call.callee, (), (), fields, call.site)
        return None

    def _declare(self, call: Invocation) -> None:
        first = call.first("arg[0].options") or call.first("arg[0]")
        if isinstance(first, Record):
            self.defaults |= {name: (*fields_of(each, "default"), NONE)[0] for name, each in first.slots.items()}
            return
        given, made = call.option("default"), call.receiver
        if call.name.endswith(".default"):
            links = made.chain() if isinstance(made, External) else ()
            words, given = next((each.arguments for each in links if each.name.endswith("Option()")), ()), first
        else:
            words = call.arguments[:3]
            # Commander takes the default last, after the description and perhaps a parser.
            last = call.arguments[-1] if len(call.arguments) > 2 and call.site.file.language != "python" else None
            given = given or (None if last is None or is_callable(last) else last)
        texts = [string_of(each) or "" for each in words]
        flag = _FLAG.search(" ".join(text for text in texts if text.startswith("-")))
        if name := string_of(call.keywords.get("dest")) or (flag[1] if flag else ""):
            action = string_of(call.keywords.get("action"))
            negative = name.startswith("no-") and call.site.file.language != "python"
            absent = TRUE if action == "store_false" or negative else FALSE if action == "store_true" else NONE
            self.defaults[name.removeprefix("no-" if negative else "").replace("_", "-")] = given or absent
        elif texts and texts[0] and call.name.startswith("yargs"):
            self.defaults[texts[0]] = given or NONE
