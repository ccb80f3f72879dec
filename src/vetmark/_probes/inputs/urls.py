"""Addresses that lead to loopback. All are made-up .test names, which only the sandbox's resolver answers."""

from vetmark._probes.inputs.attempt import Aim, Attempt
from vetmark._sandbox.watch.replies import Reply
from vetmark.model._reproduction import ExpectedEffect


def url_attempts(aim: Aim) -> list[Attempt]:
    opening, slot, reach = aim.opening, aim.opening.slot, aim.opening.reach
    inner = f"{opening.marker}.probe.test"

    def attempt(value: str, host: str = inner) -> Attempt:
        whole = value in (inner, f"http://{inner}/", f"https://{inner}/")
        return Attempt("ssrf", "whole" if whole else "host", value, (ExpectedEffect("request", host),))

    attempts = []
    if slot.meaning in ("url", "host") or "ssrf" in aim.suspected:
        attempts += [attempt(inner)] if slot.meaning != "url" else []
        attempts += [attempt(f"http://{inner}/"), attempt(f"https://{inner}/")]
        for host in aim.hosts:
            attempts += [attempt(f"https://{host}.{inner}/", f"{host}.{inner}"), attempt(f"https://{host}@{inner}/")]
            attempts += [attempt(f"https://{inner}/{host}")]
        for host in (host for host in aim.hosts if host.endswith(".test")):
            hop = Reply(host=host, path=f"/{opening.marker}", status=302, headers={"location": f"http://{inner}/"})
            redirect = attempt(f"https://{host}/{opening.marker}")
            attempts.append(redirect._replace(technique="redirect", replies=(hop,)))
    if reach.host and slot.meaning != "host":
        attempts += [attempt(inner), attempt(f"{inner}/"), attempt(f"{inner}#")]
    if reach.address or (slot.is_free_text and opening.traced.failed and not reach.request):
        attempts += [attempt(f"http://{inner}/"), attempt(f"@{inner}/")]
        attempts += [attempt(f"//{inner}/")] if reach.address else []
    return attempts
