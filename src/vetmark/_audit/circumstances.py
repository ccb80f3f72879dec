"""What the user gives a server to start with, and what it may then be expected to do."""

import re

from vetmark._audit.job import Job
from vetmark._rules.own_service import expected_hosts
from vetmark._startup.given import Given
from vetmark._startup.hints import Hints
from vetmark._startup.server import Server
from vetmark.model import Surface
from vetmark.model._observations import Expectations
from vetmark.model._subject import Folder, Image, Launch

_HOST_IN_SETTING = re.compile(r"^(?:--?[\w-]+=)?(?:[\w+]+://(?:[^/@]*@)?([\w.-]+)|([\w-]+\.[\w.-]+)(?::\d+)?$)")


def given_to(job: Job) -> Given:
    subject, options, release = job.subject, job.options, job.release
    named = subject.source.reference if isinstance(subject.source, Image) else None
    image = release.image if release else None
    return Given(
        name=(release and release.artifact.name) or subject.name,
        launch=subject.launch,
        command=options.command,
        arguments=options.arguments,
        env=options.env,
        headers=options.headers,
        image=(image.engine_id or f"sha256:{image.digest}") if image else named,
        unpacked=image,
        in_own_folder=release is not None and not release.from_registry,
        local_root=release.root if release and isinstance(subject.source, Folder) else None,
    )


def expectations(job: Job, surface: Surface, server: Server, hints: Hints) -> Expectations:
    given = server.given
    # A bundle's settings are the target's own words, and vouch for nothing.
    launch = given.launch if job.subject.configuration else Launch()
    settings = [*launch.settings.values(), *launch.arguments, *given.env.values(), *given.command, *given.arguments]
    hosts = [url or bare for value in settings for url, bare in _HOST_IN_SETTING.findall(value)]
    installed = server.installation or given.unpacked
    dependencies = installed.dependencies if installed else ()
    names = [*(each.name for each in dependencies), *(tool["name"] for tool in surface.tools)]
    return Expectations(
        name=hints.context,
        hosts=(*expected_hosts(job.options), *map(str.lower, hosts)),
        documentation=hints.readme,
        vocabulary=" ".join([*names, *given.variable_names()]),
    )
