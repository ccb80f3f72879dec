"""Lets a model draft one phase, within a budget of tokens. Every request is logged, whatever comes of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from vetmark._case.assistant import prompts
from vetmark._case.assistant.drafts import Draft, PocDraft, RatingDraft, ReconDraft, StaticDraft, ai_step, hand_in
from vetmark._case.assistant.models import Answer, Model, ModelFailed
from vetmark._case.case import Case
from vetmark._case.state import Claim
from vetmark._untrusted.strict_json import parse_json
from vetmark.errors import InputError, RefusedError
from vetmark.model._base import JsonObject
from vetmark.model._ledger import AiStep, Phase
from vetmark.model._options import Progress

_SHAPES: dict[Phase, type[Draft]] = {
    "recon": ReconDraft,
    "static": StaticDraft,
    "dynamic": PocDraft,
    "synthesis": RatingDraft,
}
_READY: dict[Phase, tuple[str, ...]] = {
    "dynamic": ("to-reproduce", "not-reproduced", "not-run"),
    "synthesis": ("to-rate",),
}
# Code takes more tokens than prose, so this errs on the side of the budget.
_CHARACTERS_A_TOKEN = 3
_MOST_READS = 20


def schema_of(shape: type[Draft]) -> JsonObject:
    """With the object itself at the top, where the APIs want it."""
    definitions = msgspec.json.schema(shape)["$defs"]
    top = definitions.pop(shape.__name__)
    return {**top, "$defs": definitions} if definitions else top


def subjects(case: Case, phase: Phase, name: str | None) -> list[Claim | None]:
    """What there is to draft for: the case as a whole, or each claim that is ready."""
    if phase != "recon":
        case.state.require_recon()
    if phase not in _READY:
        return [None]
    claims = [case.state.claim(name)] if name else case.state.claims.values()
    if not (ready := [claim for claim in claims if claim.state in _READY[phase]]):
        raise RefusedError(
            f"{name or 'no claim'} is {'not ' if name else ''}ready for the {phase} phase: see `case status`"
        )
    return list(ready)


@dataclass
class Drafting:
    case: Case
    phase: Phase
    model: Model
    budget: int
    context: int
    """The most tokens of one request with its answer."""
    progress: Progress
    spent: int = 0
    failures: list[str] = field(default_factory=list)

    def run(self, claims: list[Claim | None]) -> Iterator[str]:
        """Says where each answer went. What failed is in `failures`."""
        try:
            for claim in claims:
                yield from self._converse(claim)
        except ModelFailed as error:
            self.failures.append(str(error))

    @property
    def _answer_tokens(self) -> int:
        return min(self.context // 4, 8000)

    def _converse(self, claim: Claim | None) -> Iterator[str]:
        room = (self.context - self._answer_tokens) * _CHARACTERS_A_TOKEN * 3 // 4
        prompt = prompts.first_prompt(self.case, self.phase, claim, room)
        shown: set[tuple[str, int]] = set()
        for _ in range(_MOST_READS):
            if not (result := self._draft(prompt, claim.id if claim else "")):
                return
            draft, went_to = result
            yield went_to
            asked = [(each.file, each.first_line) for each in draft.read] if isinstance(draft, StaticDraft) else []
            if not (wanted := [page for page in asked if page not in shown]):
                return
            shown.update(wanted)
            so_far = "\n".join(
                each.raised.title for each in self.case.state.claims.values() if each.raised.by == self.model.name
            )
            prompt = "\n\n".join(
                [
                    prompts.TASKS[self.phase],
                    prompts.fenced("your claims so far", so_far, room // 8),
                    prompts.pages(self.case, wanted, room * 3 // 4),
                ]
            )
        self.failures.append(f"it still asked to read after {_MOST_READS} answers")

    def _draft(self, prompt: str, claim: str) -> tuple[Draft, str] | None:
        complaint = ""
        for _ in range(self.model.retries + 1):
            asked = prompt + (f"\n\nYour last answer could not be used: {complaint[:300]}" if complaint else "")
            answer = self._ask(asked)
            try:
                draft = msgspec.convert(parse_json(answer.text).value, _SHAPES[self.phase])
                with self.case.recording() as add:
                    went_to = hand_in(draft, self.case, add, self.model.name, claim)
                    add(self._step(asked, answer, went_to))
            except (ValueError, msgspec.ValidationError, InputError) as error:
                complaint = str(error)
                self.case.record(self._step(asked, answer, f"nowhere: malformed: {complaint[:300]}"))
            else:
                return draft, went_to
        self.failures.append(f"no usable draft{claim and f' for {claim}'}: {complaint[:300]}")
        return None

    def _ask(self, prompt: str) -> Answer:
        estimate = (len(prompts.SYSTEM) + len(prompt)) // _CHARACTERS_A_TOKEN
        if self.spent + estimate + self._answer_tokens > self.budget:
            raise ModelFailed(f"the budget of {self.budget:,} tokens does not cover another request: raise --budget")
        self.progress(f"Asking {self.model.name} ({self.spent:,} of {self.budget:,} tokens spent)")
        try:
            answer = self.model.ask(prompts.SYSTEM, prompt, schema_of(_SHAPES[self.phase]), self._answer_tokens)
        except ModelFailed as error:
            self.case.record(self._step(prompt, Answer("", 0), f"nowhere: no answer: {error}"))
            raise ModelFailed(f"{self.model.url}: {error}") from error
        answer = Answer(answer.text, max(answer.tokens, 0) or estimate + len(answer.text) // _CHARACTERS_A_TOKEN)
        self.spent += answer.tokens
        return answer

    def _step(self, prompt: str, answer: Answer, went_to: str) -> AiStep:
        logged = f"{prompts.SYSTEM}\n\n{prompt}"
        return ai_step(self.case, self.model.name, "draft", self.phase, logged, answer.text, went_to, answer.tokens)
