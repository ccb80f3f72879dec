"""A loopback server that follows OSV's documented API, and made-up records for it."""

import json

from support.registry import LoopbackServer


def record(identifier, name, *versions, ecosystem="npm", events=None, severity=None, **fields):
    affected = {"package": {"ecosystem": ecosystem, "name": name}, "versions": list(versions)}
    if events:
        affected["ranges"] = [{"type": "SEMVER" if ecosystem == "npm" else "ECOSYSTEM", "events": events}]
    graded = {"database_specific": {"severity": severity}} if severity else {}
    return {"id": identifier, "modified": "2026-01-01T00:00:00Z", "affected": [affected], **graded, **fields}


class Osv(LoopbackServer):
    """Matches the versions that a record lists. `failures` holds statuses to answer with first."""

    def __init__(self, *records, page_size=1000):
        super().__init__()
        self.records, self.page_size = list(records), page_size
        self.failures, self.batches, self.hidden = [], [], set()

    def answer(self, method, path, body):
        if self.failures:
            return self.failures.pop(0), {"Retry-After": "0"}, b"{}"
        if (method, path) == ("POST", "/v1/querybatch"):
            self.batches.append(queries := json.loads(body)["queries"])
            if len(queries) > 1000:
                return 400, {}, b'{"code": 3, "message": "too many queries"}'
            return 200, {}, json.dumps({"results": list(map(self._result, queries))}).encode()
        for each in self.records:
            if (method, path) == ("GET", f"/v1/vulns/{each['id']}") and each["id"] not in self.hidden:
                return 200, {}, json.dumps(each).encode()
        return 404, {}, b'{"code": 5}'

    def _result(self, query):
        hits = [
            {"id": each["id"], "modified": each["modified"]}
            for each in self.records
            for affected in each["affected"]
            if affected["package"] == query["package"] and query["version"] in affected["versions"]
        ]
        start = int(query.get("page_token", 0))
        end = start + self.page_size
        more = {"next_page_token": str(end)} if end < len(hits) else {}
        return {"vulns": hits[start:end], **more} if hits else {}
