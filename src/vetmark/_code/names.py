"""The names to which languages and their libraries give a meaning that the solver acts on."""

from collections.abc import Sequence

import msgspec

Spellings = tuple[str, ...]


class Names(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    # The methods that run when an object is called, indexed, combined or asked for what it lacks, or a class is made.
    on_call: Spellings = ()
    on_item: Spellings = ()
    on_item_set: Spellings = ()
    on_missing: Spellings = ()
    on_plus: Spellings = ()
    on_slash: Spellings = ()
    on_bar: Spellings = ()
    on_subclass: Spellings = ()
    on_filled: Spellings = ()
    """Once a class with no constructor has had its fields filled."""
    constructor: Spellings = ()
    hook_prefix: Spellings = ()
    """Of the methods that only the language calls."""

    # What a module, function, class or instance tells of itself.
    default_export: Spellings = ()
    prototype: Spellings = ()
    own_class: Spellings = ()
    own_fields: Spellings = ()
    own_name: Spellings = ()
    own_doc: Spellings = ()

    # The endings of what wraps a declared type or a field's default, and the keywords of the latter.
    optional: Spellings = ()
    annotated: Spellings = ()
    field: Spellings = ()
    field_default: Spellings = ()
    field_factory: Spellings = ()

    # In a test of a value's type, in lower case.
    text_type: Spellings = ()
    number_type: Spellings = ()
    large_number_type: Spellings = ()
    truth_type: Spellings = ()
    truth_as_number: Spellings = ()
    none_type: Spellings = ()
    list_type: Spellings = ()
    mapping_type: Spellings = ()
    function_type: Spellings = ()

    # The fields of text, lists, URLs and paths.
    length: Spellings = ()
    count: Spellings = ()
    """Of a collection's items."""
    whole: Spellings = ()
    """It holds all that its owner was made of."""
    inert: Spellings = ()
    """It holds no text of the caller's choice."""
    host: Spellings = ()
    scheme: Spellings = ()
    url_text: Spellings = ()
    url_path: Spellings = ()
    folder: Spellings = ()
    folders: Spellings = ()
    pieces: Spellings = ()
    base_name: Spellings = ()
    stem: Spellings = ()
    ending: Spellings = ()
    wrapped: Spellings = ()
    """The constant behind a member of an enum."""

    # The methods of loggers, queues, archives and databases, and the tables that list a database's own names.
    logger: Spellings = ()
    """A part of the name of a library's."""
    log_level: Spellings = ()
    enqueue: Spellings = ()
    read_member: Spellings = ()
    ask: Spellings = ()
    read_rows: Spellings = ()
    cursor: Spellings = ()
    catalogue: Spellings = ()


def united(tables: Sequence[Names]) -> Names:
    keys = Names.__struct_fields__
    return Names(**{key: tuple(name for each in tables for name in getattr(each, key)) for key in keys})
