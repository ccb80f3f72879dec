"""What a target shows to a model, with no judgement of it."""

from vetmark._audit.collecting import with_tools
from vetmark._audit.pipeline import secrets_of
from vetmark._audit.policy import settle
from vetmark._audit.redaction import redacted
from vetmark._audit.server_report import server_report
from vetmark._audit.stages.extensions import secrets_in, without_their_policy
from vetmark._audit.stages.targets import open_targets
from vetmark._untrusted.files import read_text
from vetmark.errors import InputError
from vetmark.model import ServerReport
from vetmark.model._extension import Extension, ExtensionText
from vetmark.model._options import Options, Progress
from vetmark.model._policy import NO_POLICY, Policy

_TEXTS = (".md", ".mdc", ".txt")


def inspect_target(
    target: str, options: Options, progress: Progress, policy: Policy = NO_POLICY
) -> tuple[list[ServerReport], list[ExtensionText]]:
    dossiers, _, extensions = open_targets([target], options, progress)
    _, dossiers = settle(without_their_policy(policy, extensions)[0], dossiers)
    dossiers = list(map(with_tools, dossiers))
    secrets = secrets_of(dossiers)
    servers = [redacted(server_report(dossier), secrets) for dossier in dossiers]
    return servers, [redacted(_text_of(each), [*secrets, *secrets_in(each)]) for each in extensions]


def _text_of(extension: Extension) -> ExtensionText:
    """Of a plugin itself, the model is given no file."""
    names = [*filter(None, [extension.entry]), *(name for name in extension.files if name.lower().endswith(_TEXTS))]
    texts, gaps = {}, list(extension.gaps)
    for name in dict.fromkeys(names) if extension.kind != "plugin" else ():
        try:
            texts[name] = read_text(extension.root / name)
        except InputError as error:
            gaps.append(str(error))
    return ExtensionText(
        kind=extension.kind,
        name=extension.name,
        target=extension.target,
        texts=texts,
        prompts=tuple(each for each in extension.prompts if each.file not in texts),
        hooks=extension.hooks,
        permissions=extension.permissions,
        other_files=tuple(name for name in extension.files if name not in texts),
        incomplete=tuple(dict.fromkeys(gaps)),
    )
