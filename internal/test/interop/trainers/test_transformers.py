"""What a model reads of a tool, once transformers has made a schema of gymd.trl's method."""

import asyncio
import enum
import json
import random
from typing import Literal

import pytest
from fastmcp import Client, FastMCP
from pydantic import BaseModel, Field
from transformers.utils import get_json_schema

import gymd
from gymd.trl import EnvironmentFactory, _tool_method


def offered(description, schema):
    rollout = type("Rollout", (), {"tool": _tool_method("tool", description, schema)})()
    return get_json_schema(rollout.tool)["function"]


def argument(schema, **root):
    return offered("", {"properties": {"x": schema}, **root})["parameters"]["properties"]["x"]


@pytest.mark.parametrize("name", ["wordle", "catch", "shop"])
def test_bundled_tools_keep_their_arguments(url, name):
    with gymd.connect(f"{url}/{name}") as env:
        tools = env.list_tools()
    rollout = EnvironmentFactory(f"{url}/{name}")()
    assert tools
    for tool in tools:
        got, want = (
            get_json_schema(getattr(rollout, tool["name"]))["function"],
            tool["input_schema"],
        )
        assert (got["name"], got["description"]) == (tool["name"], tool["description"])
        assert set(got["parameters"].get("required", [])) == set(want.get("required", []))
        assert list(got["parameters"]["properties"]) == list(want.get("properties", {}))
        for field, schema in got["parameters"]["properties"].items():
            original = want["properties"][field]
            assert schema["type"] in original["type"]
            assert schema.get("enum") == original.get("enum")
            assert schema["description"].startswith(original.get("description", ""))


class Cabin(enum.Enum):
    """Where to sit."""

    ECONOMY = "economy"
    FIRST = "first"


class Passenger(BaseModel):
    age: int = Field(ge=18)
    cabin: Cabin
    companion: "Passenger | None" = None


def book(cabin: Cabin, who: Passenger, unit: Literal["eur"], upgrades: list[Cabin] | None = None):
    """Book a flight.

    Args:
        cabin: The class of travel.

    Returns:
        The booking's number.

    Raises:
        ValueError: If the flight is full.
    """


def test_a_tool_as_fastmcp_lists_it():
    async def listed():
        server = FastMCP(dereference_schemas=False)
        server.tool(book, description=book.__doc__)
        async with Client(server) as client:
            return (await client.list_tools())[0].model_dump(by_alias=True)

    tool = asyncio.run(listed())
    assert "$ref" in tool["inputSchema"]["properties"]["cabin"]
    got = offered(tool["description"], tool["inputSchema"])
    for text in ("Book a flight.", "The class of travel.", "booking's number", "flight is full"):
        assert text in got["description"]
    assert got["parameters"]["required"] == ["cabin", "who", "unit"]
    cabin, who, unit, upgrades = got["parameters"]["properties"].values()
    assert (cabin["type"], cabin["enum"]) == ("string", ["economy", "first"])
    assert (upgrades["items"]["enum"], upgrades["nullable"]) == (cabin["enum"], True)
    assert (who["type"], unit["enum"]) == ("object", ["eur"])
    fields = json.loads(who["description"].removeprefix("who "))["properties"]
    assert (fields["age"]["minimum"], fields["cabin"]["enum"]) == (18, cabin["enum"])
    assert fields["companion"]["anyOf"] == [{"type": "object"}, {"type": "null"}]


SIZE = {"type": "string", "enum": ["s", "l"], "description": "A size."}


@pytest.mark.parametrize(
    ("schema", "root", "want"),
    [
        ({"$ref": "#/$defs/Size"}, {"$defs": {"Size": SIZE}}, SIZE),
        ({"$ref": "#/$defs/a~1b%20c"}, {"$defs": {"a/b c": SIZE}}, SIZE),
        ({"$ref": "#/$defs/A"}, {"$defs": {"A": {"$ref": "#/$defs/B/0"}, "B": [SIZE]}}, SIZE),
        (
            {"allOf": [{"$ref": "#/definitions/Size"}], "description": "Mine."},
            {"definitions": {"Size": SIZE}},
            SIZE | {"description": "Mine."},
        ),
        ({"$ref": "#/properties/x"}, {}, {"description": "x"}),
        ({"$ref": "sizes.json#/$defs/Size"}, {"$defs": {"Size": SIZE}}, {"description": "x"}),
    ],
)
def test_references(schema, root, want):
    assert argument(schema, **root) == want


def test_a_whole_schema_may_be_a_reference():
    order = {"properties": {"size": SIZE}, "required": ["size"]}
    got = offered("", {"$ref": "#/$defs/Order", "$defs": {"Order": order}})
    assert got["parameters"] == {"type": "object", **order}


def test_a_schema_that_combines_others_offers_all_their_arguments():
    text, number = {"type": "string"}, {"type": "integer"}
    got = offered(
        "",
        {
            "properties": {"note": text},
            "allOf": [{"properties": {"size": SIZE}, "required": ["size"]}, {"$ref": "#"}],
            "oneOf": [
                {"properties": {"id": number, "size": {"const": "s"}}, "required": ["id"]},
                {"properties": {"id": text, "name": text}, "required": ["name"]},
            ],
        },
    )["parameters"]
    assert got["required"] == ["size"]
    assert got["properties"]["size"] == SIZE
    assert {name: each["type"] for name, each in got["properties"].items()} == {
        "note": "string",
        "size": "string",
        "id": ["integer", "string"],
        "name": "string",
    }


def test_an_optional_argument_keeps_its_bounds():
    got = argument({"anyOf": [{"type": "integer", "maximum": 9}, {"type": "null"}]})
    assert (got["type"], got["nullable"]) == ("integer", True)
    assert '"maximum": 9' in got["description"]


def test_references_that_multiply_are_cut_short():
    definitions = {
        str(n): {"type": "object", "properties": {k: {"$ref": f"#/$defs/{n + 1}"} for k in "ab"}}
        for n in range(40)
    }
    got = argument({"$ref": "#/$defs/0"}, **{"$defs": definitions})
    assert got["type"] == "object"
    assert len(got["description"]) < 10_000


def test_no_text_is_lost_or_read_as_a_section():
    pieces = ["Args:", "Returns:", "Raises:", "(Choices: a, b)", "x:", "word", " ", "\n", "\n    "]
    rng = random.Random(1)

    def text():
        return "".join(rng.choices(pieces, k=rng.randrange(8)))

    def letters(text):
        return "".join(filter(str.isalpha, text))

    for _ in range(500):
        description = text()
        texts = {name: text() for name in ("x", "maxReturns", "Args", "self")}
        got = offered(
            description, {"properties": {n: {"description": t} for n, t in texts.items()}}
        )
        assert letters(got["description"]) == (letters(description) or "tool")
        read = {n: letters(s["description"]) for n, s in got["parameters"]["properties"].items()}
        assert read == {name: letters(text) or name for name, text in texts.items()}
