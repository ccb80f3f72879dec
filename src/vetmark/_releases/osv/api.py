"""Asks an OSV API. Only names and versions are sent."""

import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import httpx2
import msgspec

from vetmark._releases.osv.records import OSV_ECOSYSTEMS, Answer, Unavailable, advisory_from
from vetmark._releases.programs import without_logins
from vetmark._untrusted import cache
from vetmark._untrusted.digest import digest
from vetmark.model._artifact import Dependency
from vetmark.model._base import JsonObject, Record

BATCH_SIZE = 1000
MAX_PAGES = 50
TRIES = 3

_MAX_REPLY_BYTES = 32 * 2**20
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.25, 5.0
# OSV gives itself 35 seconds for a batch.
_TIMEOUT = httpx2.Timeout(45.0, connect=5.0)
_TRIES_IN_SILENCE = 2
_WORTH_A_RETRY = (408, 429, 500, 502, 503, 504)


class _Hit(Record, frozen=True):
    id: str
    modified: str = ""


class _Result(Record, frozen=True):
    vulns: tuple[_Hit, ...] = ()
    next_page_token: str = ""


class _Batch(Record, frozen=True):
    results: tuple[_Result, ...]


class Api:
    def __init__(self, url: str) -> None:
        self._url = url.rstrip("/").removesuffix("/v1")
        self._name = without_logins(self._url)
        self._details_fail = False

    def look_up(self, packages: Sequence[Dependency]) -> Answer:
        try:
            with httpx2.Client(timeout=_TIMEOUT) as client, ThreadPoolExecutor(8) as pool:
                hits = [
                    hit
                    for start in range(0, len(packages), BATCH_SIZE)
                    for hit in self._query(client, packages[start : start + BATCH_SIZE])
                ]
                distinct = list(dict.fromkeys(hit for _, hit in hits))
                records = dict(zip(distinct, pool.map(lambda hit: self._record(client, hit), distinct), strict=True))
        except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
            raise Unavailable(f"{self._name} cannot be asked: {error}") from error
        # A hit whose details are out of reach is still a hit.
        found = [(records[hit] or {"id": hit.id}, package) for package, hit in hits]
        unread = sum(record is None for record in records.values())
        return Answer(
            [advisory_from(record, package) for record, package in found if not record.get("withdrawn")],
            [f"the details of {unread} of its advisories could not be fetched"] if unread else [],
        )

    def _query(self, client: httpx2.Client, packages: Sequence[Dependency]) -> list[tuple[Dependency, _Hit]]:
        hits: list[tuple[Dependency, _Hit]] = []
        pending = dict.fromkeys(packages, "")
        for _ in range(MAX_PAGES):
            queries = [
                {"package": {"ecosystem": OSV_ECOSYSTEMS[each.ecosystem], "name": each.name}, "version": each.version}
                | ({"page_token": token} if token else {})
                for each, token in pending.items()
            ]
            reply = self._request(client, "/v1/querybatch", {"queries": queries})
            try:
                results = list(zip(pending, msgspec.json.decode(reply, type=_Batch).results, strict=True))
            except (ValueError, RecursionError):
                raise Unavailable(f"{self._name} does not answer as an OSV API does") from None
            hits += [(package, hit) for package, result in results for hit in result.vulns]
            pending = {package: result.next_page_token for package, result in results if result.next_page_token}
            if not pending:
                return hits
        raise Unavailable(f"{self._name} sent more than {MAX_PAGES} pages")

    def _record(self, client: httpx2.Client, hit: _Hit) -> JsonObject | None:
        path = cache.section("advisories") / f"{digest([self._url, hit.id, hit.modified])}.json"
        if hit.modified and (kept := cache.load(path, dict[str, Any])):
            return kept
        if self._details_fail:
            return None
        try:
            record = msgspec.json.decode(self._request(client, f"/v1/vulns/{quote(hit.id, safe='')}"), type=JsonObject)
        except (Unavailable, ValueError, RecursionError) as error:
            # One missing record is that record's loss, but a service that stopped answering would cost a wait for each.
            self._details_fail |= isinstance(error.__cause__, httpx2.TransportError)
            return None
        record["id"] = hit.id
        cache.save(path, record)
        return record

    def _request(self, client: httpx2.Client, path: str, body: JsonObject | None = None) -> bytes:
        """Whatever may pass is tried again: silence once, as it costs so long, and a quick failure twice."""
        content, headers = (json.dumps(body), {"Content-Type": "application/json"}) if body else (None, {})
        silences, failure = 0, None
        for attempt in range(TRIES):
            wait, failure = _FIRST_WAIT_SECONDS * 2**attempt, None
            try:
                with client.stream(
                    "POST" if body else "GET", self._url + path, content=content, headers=headers
                ) as reply:
                    if reply.status_code == 200:
                        return self._read(reply)
                    cause = f"answered HTTP {reply.status_code}"
                    if reply.status_code not in _WORTH_A_RETRY:
                        break
                    if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                        wait = min(float(asked), _LONGEST_WAIT_SECONDS)
            except (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError):
                cause = "broke off its answer"
            except (httpx2.TimeoutException, httpx2.ConnectError) as error:
                is_slow = isinstance(error, httpx2.ReadTimeout)
                cause, failure = "did not answer in time" if is_slow else "cannot be reached", error
                silences += isinstance(error, httpx2.TimeoutException)
                if silences == _TRIES_IN_SILENCE:
                    break
            except httpx2.HTTPError as error:
                raise Unavailable(f"{self._name} cannot be reached") from error
            if attempt < TRIES - 1:
                time.sleep(wait)
        raise Unavailable(f"{self._name} {cause}") from failure

    def _read(self, reply: httpx2.Response) -> bytes:
        data = bytearray()
        for chunk in reply.iter_bytes():
            data += chunk
            if len(data) > _MAX_REPLY_BYTES:
                raise Unavailable(f"{self._name} sent more than {_MAX_REPLY_BYTES // 2**20} MiB")
        return bytes(data)
