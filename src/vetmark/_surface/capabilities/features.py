"""All that is read from one tool before it is judged."""

from dataclasses import dataclass

from vetmark._surface.capabilities.domains import domains_of, subject_in
from vetmark._surface.capabilities.lexicon import CUES, SUBJECTS, Domain, Subject
from vetmark._surface.capabilities.parameters import parameters_of
from vetmark._surface.capabilities.wording import Wording, wording_of
from vetmark.model._base import JsonObject
from vetmark.model._capabilities import Parameter, ParameterKind
from vetmark.model._surface import Surface


@dataclass(slots=True)
class Features:
    words: Wording
    domain: Domain
    subject: Subject
    subject_word: str
    """Empty where the subject is only the usual one of the domain."""
    parameters: tuple[Parameter, ...]
    takes: dict[ParameterKind, Parameter]
    """The first parameter of each kind."""
    results: tuple[str, ...]
    hints: JsonObject

    def cite_subject(self) -> str:
        if self.subject_word:
            return self.words.cite(self.subject_word)
        return f"it is a {self.domain.name} tool" if self.domain.name else "the server keeps data for its user"


def features_of(surface: Surface) -> list[Features]:
    wordings = [wording_of(tool) for tool in surface.tools]
    parameters = [parameters_of(tool.get("inputSchema")) for tool in surface.tools]
    domains = domains_of(surface, wordings, parameters)
    return list(map(_features, surface.tools, wordings, parameters, domains))


def _features(tool: JsonObject, words: Wording, parameters: tuple[Parameter, ...], domain: Domain) -> Features:
    stated = subject_in(words.in_name, domain) or subject_in(words.in_lead, domain, CUES["incidental"])
    subject, word = stated or (SUBJECTS[domain.subject], "")
    hints = tool.get("annotations")
    # A link deep inside a document that is being written is content, not an address that the tool calls.
    takes = {
        each.kind: each for each in reversed(parameters) if each.kind != "url" or each.owner.count("/properties") < 2
    }
    results = tuple(each.name for each in parameters_of(tool["outputSchema"])) if "outputSchema" in tool else ()
    return Features(words, domain, subject, word, parameters, takes, results, hints if isinstance(hints, dict) else {})


def cite(parameter: Parameter) -> str:
    return f"its parameter `{parameter.name[:60]}`"
