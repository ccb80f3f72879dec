import pytest

from vetmark._approval.items import Itemiser
from vetmark._approval.normal_form import digest_of
from vetmark._approval.tool_changes import is_same
from vetmark.model._lock import Item

SET = {"type": "array", "uniqueItems": True}
DEFS = {"Formats": SET, "Options": {"properties": {"formats": SET}}, "Loop": {"anyOf": [{"$ref": "#/$defs/Loop"}] * 9}}
SHAPES = {
    "plain": lambda values: SET | {"default": values},
    "optional": lambda values: {"anyOf": [SET, {"type": "null"}], "default": values},
    "referred to": lambda values: {"$ref": "#/$defs/Formats", "default": values},
    "in a model": lambda values: {"allOf": [{"$ref": "#/$defs/Options"}], "default": {"formats": values}},
    "in a mapping": lambda values: {"additionalProperties": SET, "default": {"any": values}},
    "in a list": lambda values: {"items": SET, "default": [values, ["z"]]},
    "in a tuple": lambda values: {"prefixItems": [{}, SET], "default": [1, values]},
    "an example": lambda values: SET | {"examples": [values]},
}


def convert(parameter):
    return {"name": "convert", "inputSchema": {"$defs": DEFS, "properties": {"formats": parameter}}}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_the_order_of_a_set_is_no_change_and_its_members_are(shape):
    first, shuffled, other = (Itemiser().item(convert(shape(list(each)))) for each in ("bca", "cab", "abd"))
    assert first == shuffled and not is_same(first, other)


@pytest.mark.parametrize("schema", [{"type": "array"}, {"items": SET}, {"$ref": "#/$defs/Loop"}, {"$ref": "#/gone"}])
def test_the_order_of_any_other_list_is_a_change(schema):
    assert not is_same(*(Itemiser().item(convert(schema | {"default": list(each)})) for each in ("ab", "ba")))


def test_a_lock_that_holds_a_set_unsorted_still_matches():
    stored = convert(SET | {"default": ["b", "c", "a"]})
    item = Item("0b3046208d338e02e8675a2adf3e60ef81351cb568b0d7e59045ab1cb094c584", stored)
    assert digest_of(stored) == item.sha256
    assert is_same(item, Itemiser().item(convert(SET | {"default": ["c", "a", "b"]})))
