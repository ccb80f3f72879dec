"""`docker run` and `podman run`."""

import re

from vetmark._targets.launchers.context import Command, Context, Step
from vetmark._targets.launchers.flags import leading_flags, names
from vetmark._targets.shell_words import program_name
from vetmark._targets.specs import image

_GLOBAL_VALUED = names("-H --host -c --context --config -l --log-level --connection --url --root --runtime")
# Nearly every option of `run` takes a value, so it is the switches that are listed.
_SWITCHES = names(
    "--rm --interactive --tty --detach --init --privileged --read-only --publish-all --quiet --no-healthcheck"
    " --oom-kill-disable --sig-proxy --disable-content-trust --use-api-socket --help --replace --rmi --env-host"
    " --no-hosts --http-proxy --read-only-tmpfs --tls-verify --rootfs --passwd --unsetenv-all --"
)
_SHORT_SWITCHES = re.compile(r"-[itdPq]+")


def takes_value(flag: str) -> bool:
    return flag not in _SWITCHES and not _SHORT_SWITCHES.fullmatch(flag)


def container(context: Context, arguments: Command) -> Step:
    rest = leading_flags(arguments, _GLOBAL_VALUED).rest
    if rest and rest[0].text == "container":
        rest = rest[1:]
    if not rest or rest[0].text != "run":
        action = " ".join(word.text for word in rest[:1])
        return context.give_up(f"its container command `{action}` names no image; audit the server inside it instead")

    # In `-ie NAME`, the last letter takes the value.
    words = [word.saying(re.sub(r"^-[itdPq]+(?=[evpuw]$)", "-", word.text)) for word in rest[1:]]
    flag_like = (word.text for word in words if re.fullmatch(r"--?[\w-]+", word.text))
    valued = {text for text in flag_like if text.startswith("--") or len(text) == 2} | {"-e", "-v", "-p"}
    flags = leading_flags(words, set(filter(takes_value, valued)))

    invocation = context.invocation
    invocation.in_container = True
    invocation.container_options = flags.given
    outside, invocation.env = invocation.env, {}
    for setting in flags.all("-e", "--env"):
        name, equals, value = setting.text.partition("=")
        if equals:
            invocation.env[name] = setting.saying(value)
        elif name in outside:
            invocation.env[name] = outside[name]
        else:
            invocation.inherited.append(name)
    if entrypoint := flags.last("--entrypoint"):
        invocation.program = entrypoint.text
    if not flags.rest:
        return context.give_up("its container command names no image")
    reference, inner = flags.rest[0], rest[len(rest) - len(flags.rest) + 1 :]
    is_podman = any(program_name(command[0]) == "podman" for command in invocation.commands if command)
    if source := image(context.filled(reference), "podman" if is_podman else "docker"):
        return context.download(reference, source, inner)
    return context.give_up(f"{reference.text} is not the name of an image", inner)
