"""Spells a chain out as calls, with the parameters and bridges that its schemas imply."""

from vetmark._surface.flows.bridges import Bridge, Suppliers, from_result
from vetmark._surface.flows.chains import Chain
from vetmark._surface.flows.graph import Graph, Player
from vetmark._surface.flows.names import short
from vetmark.model._capabilities import ParameterKind
from vetmark.model._flows import FlowStep, Harm, Role

_MOST_PARAMETERS = 3
_CHOOSES: tuple[ParameterKind, ...] = ("url", "path", "statement", "identifier")
_CARRIES: tuple[ParameterKind, ...] = ("url", "recipient", "text")
_STEERS: dict[Harm, tuple[ParameterKind, ...]] = {
    "leak": (*_CARRIES, "identifier"),
    "execute": ("command", "code", "statement", "text"),
    "overwrite": ("destination", "path", "text"),
    "destroy": ("recipient", "url", "path", "identifier"),
}


def steps_of(chain: Chain, graph: Graph, suppliers: Suppliers) -> list[FlowStep]:
    entry, holder, sink = chain.entry, chain.holder, chain.sink
    steps = [_step("entry", entry, entry.takes(*_CHOOSES), f"returns the planted text from {entry.stake.phrase}")]
    if holder:
        bridge = _locate(holder, entry, suppliers, steps)
        steps.append(_step("collect", holder, holder.takes(*_CHOOSES), f"reads {holder.stake.phrase}", bridge))

    action = f"is made to {sink.stake.phrase}"
    parameters = sink.takes(*_STEERS[chain.harm])
    if chain.harm == "leak":
        action = f"puts {'the data' if holder else 'a local file'} in {sink.stake.phrase}"
        parameters = parameters if holder else (*sink.takes("path"), *parameters)
    if staged := _stage(chain, graph, suppliers):
        steps.append(staged[0])
        bridge = staged[1]
    elif holder:
        carrier = sink.takes("url", "text")
        bridge = Bridge(holder.ref, carrier[0]) if carrier else from_result(holder, sink)
    else:
        bridge = None if chain.harm == "execute" else _locate(sink, entry, suppliers, steps)
    return [*steps, _step("sink", sink, parameters, action, bridge)]


def _locate(consumer: Player, entry: Player, suppliers: Suppliers, steps: list[FlowStep]) -> Bridge | None:
    """Adds a step where only a further tool tells what to pass."""
    bridge = from_result(entry, consumer) if entry.ref != consumer.ref else None
    bridge = bridge or suppliers.finder_for(consumer)
    if bridge and bridge.supplier != entry.ref:
        action = f"finds a value for `{short(bridge.parameter)}`"
        steps.append(FlowStep(role="locate", server=bridge.supplier.server, tool=bridge.supplier.tool, action=action))
    return bridge


def _stage(chain: Chain, graph: Graph, suppliers: Suppliers) -> tuple[FlowStep, Bridge] | None:
    """A sink that takes only the name of something needs that thing to be written first."""
    sink = chain.sink
    if chain.harm == "execute" and not sink.takes(*_STEERS["execute"]) and (paths := sink.takes("path")):
        writer = next((each for each in graph.sinks.get("overwrite", ()) if each.takes("text")), None)
        if writer:
            step = _step("stage", writer, writer.takes("path", "text"), "writes the outsider's program to a file")
            return step, Bridge(writer.ref, paths[0])
    if chain.holder and not sink.takes("url", "text") and (made := suppliers.maker_for(sink)):
        maker = Player(made[0].supplier, made[1], sink.stake)
        return _step("stage", maker, maker.takes(*_CARRIES), "stores the data, ready to be sent"), made[0]
    return None


def _step(
    role: Role, player: Player, parameters: tuple[str, ...], action: str, bridge: Bridge | None = None
) -> FlowStep:
    told = ""
    if bridge:
        parameters = tuple(dict.fromkeys((bridge.parameter, *parameters)))
        field = f"`{short(bridge.field)}` in " if bridge.field else ""
        told = f"`{short(bridge.parameter)}` comes from {field}the result of {short(bridge.supplier.tool)}"
    return FlowStep(
        role=role,
        server=player.ref.server,
        tool=player.ref.tool,
        parameters=parameters[:_MOST_PARAMETERS],
        action=action,
        bridge=told,
    )
