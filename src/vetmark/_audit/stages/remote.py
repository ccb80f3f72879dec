"""Lists a remote server. Its tools are never called."""

from dataclasses import replace
from functools import partial

from vetmark._audit.job import Job
from vetmark._audit.live import LiveDraft, LiveFacts
from vetmark._audit.stages.authorization import examine, judge_authorization
from vetmark._probes.auth.active import ActiveChecks
from vetmark._probes.auth.login import log_in
from vetmark._probes.auth.oauth import Authority, OAuthFailed
from vetmark._probes.auth.reach import Network
from vetmark._probes.auth.visit import Visit, visit, with_headers, with_token
from vetmark._probes.auth.web import Web
from vetmark._protocol.client import Endpoint
from vetmark._protocol.http import is_sendable
from vetmark._protocol.urls import origin_of
from vetmark._untrusted.escape import one_line
from vetmark.errors import InputError
from vetmark.model._auth import Discovery
from vetmark.model._subject import Remote


def list_remote(job: Job, source: Remote) -> LiveFacts:
    options, draft = job.options, LiveDraft()
    draft.secrets += options.headers.values()
    for name, value in options.headers.items():
        if not is_sendable(name, value):
            raise InputError(f"--header {one_line(name, 40)}: it holds characters that HTTP does not allow")

    is_url_target = job.subject.target == source.url
    if options.offline:
        draft.cover("tools", "skipped", "a remote server is not contacted with --offline")
    elif not is_url_target and not options.run:
        draft.cover("tools", "skipped", "a remote server of a config is not contacted; add --run")
    elif not (origin := origin_of(source.url)):
        draft.cover("tools", "failed", "its URL is not a valid HTTP URL")
    else:
        job.progress(f"Connecting to {origin}")
        web = Web(Network(origin, public_only=source.public_only), options.timeout)
        _RemoteAudit(job, draft, source, web, singled_out=is_url_target or job.sole_server).run()
    return draft.facts()


class _RemoteAudit:
    def __init__(self, job: Job, draft: LiveDraft, source: Remote, web: Web, singled_out: bool) -> None:
        """Credentials, a login and active checks are only for a server that the user `singled_out`."""
        self._job, self._draft, self._options = job, draft, job.options
        self._web = web
        self._singled_out = singled_out
        self._endpoint = Endpoint(source.url, source.headers, source.transport, web.reach.dial)
        if singled_out:
            self._endpoint = with_headers(self._endpoint, self._options.headers)
        elif self._options.headers or self._options.login or self._options.authorized:
            draft.notes.append("--header, --login and --authorized apply only to a single server: use --server NAME.")

    def run(self) -> None:
        first = self._list()
        if not first.listing and not first.turned_away:
            self._draft.cover("auth", "skipped", "it did not answer as an MCP server")
            return
        anonymous = (
            visit(replace(self._endpoint, headers={}), self._options.timeout) if self._endpoint.headers else first
        )
        discovery, authority = examine(self._draft, self._web, anonymous)
        try:
            self._check(discovery, authority)
        finally:
            if authority:
                authority.revoke_all()

    def _check(self, discovery: Discovery, authority: Authority | None) -> None:
        job, draft, options = self._job, self._draft, self._options
        wants_login = options.login and self._singled_out
        failure = self._log_in(discovery, authority) if wants_login else ""
        trials = []
        if options.authorized and self._singled_out:
            job.progress("Running active authorization checks")
            ask = None
            if authority and wants_login and not failure:
                ask = partial(log_in, authority, discovery, progress=job.progress)
            trials = ActiveChecks(self._endpoint, discovery, options.timeout, authority, ask).run()
        scope = "token passthrough shows only in the sandbox" if trials else "ordinary requests only; see --authorized"
        judge_authorization(job, draft, discovery, trials, scope)
        if failure:
            draft.cover("auth", "failed", f"the login failed: {failure}")
        elif options.authorized and not self._singled_out:
            draft.cover("auth", "failed", "active checks need a single server; add --server NAME")

    def _log_in(self, discovery: Discovery, authority: Authority | None) -> str:
        """Lists again with the token. Gives the cause of a failure."""
        if not authority:
            if discovery.open_tools and not discovery.resource.document:
                self._draft.notes.append("It asks for no login and offers none, so --login did nothing.")
                return ""
            return discovery.gaps[0] if discovery.gaps else "it names no usable authorization server; try --header"
        try:
            token = log_in(authority, discovery, authority.resource, self._job.progress)
        except OAuthFailed as failed:
            return str(failed)
        self._endpoint = with_token(self._endpoint, token)
        return "the server refused the token" if self._list().turned_away else ""

    def _list(self) -> Visit:
        seen = visit(self._endpoint, self._options.timeout, everything=True)
        if seen.listing:
            self._draft.take_listing(seen.listing)
        if seen.turned_away and seen.refusal:
            self._draft.cover("tools", "failed", f"{seen.refusal.problem}; {self._advice()}")
        elif seen.refusal and not seen.listing:
            self._draft.cover("tools", "failed", seen.refusal.problem)
        return seen

    def _advice(self) -> str:
        if self._endpoint.headers:
            return "it refused the credentials that were sent"
        return "add --login or --header" + ("" if self._singled_out else ", with --server NAME")
