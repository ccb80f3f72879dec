"""Other answers for a tool's requests, for when it cannot use the usual one."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from vetmark._code.registration.openapi import operations
from vetmark._probes.arguments import Form
from vetmark._probes.caller import Called
from vetmark._sandbox.watch.replies import Reply
from vetmark._startup.remedies import with_missing_fields
from vetmark._startup.stand_ins.replies import AS_A_LIST, OPEN_REPLY
from vetmark._untrusted.json_values import as_object
from vetmark.model._base import JsonObject
from vetmark.model._observations import Request

_MOST_OPERATIONS = 2000
_PAGES = 4
_ERROR_READ = 20_000
_POSITION = re.compile(r"\b0\.")


class ServiceReplies:
    def __init__(self, documents: Sequence[JsonObject]) -> None:
        """`documents` are the OpenAPI documents that the server ships."""
        found = ((document, each) for document in documents for each in operations(document))
        self._operations = [
            (
                Reply(method=each.method.upper(), path="*" + re.sub(r"\{[^{}]*\}|[\[\]?]", "*", each.path)),
                document,
                each,
            )
            for document, each in islice(found, _MOST_OPERATIONS)
        ]
        self._operations.sort(key=lambda each: -len(each[0].path.replace("*", "")))

    def after(self, refused: Called, tried: Sequence[tuple[Reply, ...]]) -> tuple[Reply, ...] | None:
        """What to answer next. The call was made with the last of `tried`."""
        requests = [event for event in refused.events() if isinstance(event, Request) and event.method]
        return next((each for each in self._candidates(refused, requests, tried[-1]) if each not in tried), None)

    def _candidates(
        self, refused: Called, requests: Sequence[Request], last: tuple[Reply, ...]
    ) -> Iterator[tuple[Reply, ...]]:
        if not requests:
            return
        if documented := tuple(filter(None, map(self._documented, requests[:_PAGES]))):
            yield documented
        body, said = last[0].body if last and last[0].body else OPEN_REPLY, refused.text[:_ERROR_READ]
        if isinstance(body, list) and isinstance(body[0], dict):
            filled: object = [with_missing_fields(body[0], _POSITION.sub("", said))]
        else:
            filled = with_missing_fields(body, said) if isinstance(body, dict) else body
        if filled != body:
            yield (Reply(body=filled, times=_PAGES),)
        yield (AS_A_LIST,)
        yield (Reply(body={}),)
        yield (Reply(body=[]),)

    def _documented(self, request: Request) -> Reply | None:
        for route, document, operation in self._operations:
            if route.matches(request):
                body = _example(document, as_object(operation.fields, "responses"))
                return None if body is None else Reply(method=route.method, path=route.path, body=body, times=_PAGES)
        return None


def _example(document: JsonObject, responses: JsonObject) -> object:
    success = next((as_object(each) for code, each in responses.items() if str(code).startswith("2")), {})
    content = next((as_object(each) for kind, each in as_object(success, "content").items() if "json" in kind), success)
    if "schema" not in content:
        return content.get("example")
    schema = {**document, "properties": {"body": content["schema"]}, "required": ["body"]}
    filled = Form({"name": "reply", "inputSchema": schema}, everything=True).arguments()["body"]
    return json.loads(json.dumps(filled, default=str))
