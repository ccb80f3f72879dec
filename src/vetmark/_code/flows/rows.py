"""The table and the fields that a call of an ORM, or of a database of documents, speaks of."""

from collections.abc import Iterator

from vetmark._code.solver.values import Class, External, Items, Record, Value, options_of, string_of

_MAX_DEPTH = 3


def table_of(value: Value | None) -> str | None:
    """From a model's class or instance, or from the calls that led to a collection or a statement."""
    for option in options_of(value) if value else ():
        if of := option if isinstance(option, Class) else option.of if isinstance(option, Record) else None:
            return of.node.name.lower()
        if isinstance(option, External):
            given = (each for link in option.chain() for each in link.arguments[:1])
            if model := next((each for each in given if isinstance(each, Class)), None):
                return table_of(model)
    return None


def collection_of(receiver: Value | None) -> str | None:
    """`db.jobs`, `db["jobs"]` and `db.collection("jobs")` are one."""
    if not isinstance(receiver, External):
        return None
    if not receiver.name.endswith("()"):
        return receiver.name.rpartition(".")[2].lower()
    return (string_of(receiver.arguments[0]) or "").lower() or None if receiver.arguments else None


def fields_in(value: Value, depth: int = 0) -> Iterator[tuple[str, Value]]:
    """Of a row, of each of several, and of what wraps one, as `{data: row}` and `{$set: row}` do."""
    for option in options_of(value) if depth < _MAX_DEPTH else ():
        if isinstance(option, Items):
            yield from (field for each in option.items for field in fields_in(each, depth + 1))
        elif isinstance(option, Record):
            base = option.slots.get("%base")
            for name, inner in {**(base.keywords if isinstance(base, External) else {}), **option.slots}.items():
                if any(isinstance(each, Record) for each in options_of(inner)):
                    yield from fields_in(inner, depth + 1)
                elif not name.startswith("%"):
                    yield name.lower(), inner
