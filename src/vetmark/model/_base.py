from typing import Any

import msgspec

JsonObject = dict[str, Any]


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=False):
    """An immutable value. Readers ignore fields that they do not know, so a format can grow."""
