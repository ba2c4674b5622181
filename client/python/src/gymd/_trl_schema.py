"""Turns a tool's JSON Schema into the type hints and docstring that transformers turns back."""

import functools
import json
import operator
import re
import types
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

Schema = dict[str, Any]

_SCALAR_HINTS = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "null": type(None),
}
# Type hints can't carry these, so the model reads them in the argument's description.
_DESCRIBED_KEYWORDS = (
    "default",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "prefixItems",
    "properties",
    "required",
    "allOf",
)
# Each of these holds a schema, or a list of them.
_NESTING_KEYWORDS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
# Definitions that refer to each other can multiply, and all of them go into each prompt.
_MAX_REFERENCES = 100
# transformers acts on these wherever they stand in a docstring, even within a word.
_MARKERS = re.compile(r"(Args|Returns|Raises|\((?i:choices)):")


class Arguments(NamedTuple):
    schemas: dict[str, Schema]  # with no references
    required: Sequence[str]


def arguments_of(schema: Mapping[str, Any]) -> Arguments:
    """Read a tool's input schema."""
    forms: dict[str, list[Schema]] = {}
    settled: set[str] = set()
    required: list[str] = []
    for part, always in _parts(schema, _Inliner(schema), set(), always=True):
        required += (part.get("required") or ()) if always else ()
        for name, subschema in (part.get("properties") or {}).items():
            form = _Inliner(schema).inlined(subschema, ())
            if name not in settled and form not in forms.setdefault(name, []):
                forms[name].append(form)
            if always:
                settled.add(name)
    schemas = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}
    return Arguments(schemas, required)


def _parts(
    schema: object, inliner: "_Inliner", followed: set[str], *, always: bool
) -> Iterator[tuple[Mapping[str, Any], bool]]:
    """Yield a schema and those that it combines, each with whether every call must fit it."""
    if not isinstance(schema, Mapping):
        return
    yield schema, always
    if isinstance(reference := schema.get("$ref"), str) and reference not in followed:
        followed.add(reference)
        yield from _parts(inliner.find(reference), inliner, followed, always=always)
    for key in ("allOf", "anyOf", "oneOf"):
        for part in schema.get(key) or ():
            yield from _parts(part, inliner, followed, always=always and key == "allOf")


class _Inliner:
    """Replaces references by what they point to. `within` lists those that are being replaced."""

    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root = root
        self._references_left = _MAX_REFERENCES

    def inlined(self, schema: object, within: tuple[str, ...]) -> Schema:
        result, within = self._merged(schema, within)
        if isinstance(fields := result.get("properties"), dict):
            result["properties"] = {name: self.inlined(s, within) for name, s in fields.items()}
        for key in _NESTING_KEYWORDS:
            if isinstance(nested := result.get(key), list):
                result[key] = [self.inlined(each, within) for each in nested]
            elif isinstance(nested, dict):
                result[key] = self.inlined(nested, within)
        return result

    def _merged(self, schema: object, within: tuple[str, ...]) -> tuple[Schema, tuple[str, ...]]:
        """Return a copy of the schema joined with its own reference, and `within` with that."""
        own = dict(schema) if isinstance(schema, Mapping) else {}
        target: object
        if isinstance(reference := own.pop("$ref", None), str):
            target = self.find(reference)
            self._references_left -= 1
            if reference in within or self._references_left < 0:
                target = {key: target[key] for key in ("type", "enum") if key in target}
            within = (*within, reference)
        elif len(own.get("allOf") or ()) == 1:  # how older drafts give a reference a description
            (target,) = own.pop("allOf")
        else:
            return own, within
        inherited, within = self._merged(target, within)
        return inherited | own, within

    def find(self, reference: str) -> Mapping[str, Any]:
        """Follow a JSON Pointer into the tool's schema. Any other reference allows any value."""
        start, *path = unquote(reference).split("/")
        node: object = self._root if start == "#" else None
        for part in path:
            if isinstance(node, list):
                node = {str(index): each for index, each in enumerate(node)}
            key = part.replace("~1", "/").replace("~0", "~")
            node = node.get(key) if isinstance(node, Mapping) else None
        return node if isinstance(node, Mapping) else {}


def type_hint(schema: object) -> object:
    """The nearest type hint to a JSON Schema, or Any."""
    if not isinstance(schema, dict):
        return Any
    choices = [schema["const"]] if "const" in schema else schema.get("enum")
    if choices and not any(isinstance(choice, dict | list) for choice in choices):
        return Literal[tuple(choices)]
    kind = schema.get("type")
    alternatives = schema.get("anyOf") or schema.get("oneOf")
    if isinstance(kind, list):
        alternatives = [{**schema, "type": each} for each in kind]
    if alternatives:
        hints = [type_hint(each) for each in alternatives]
        return Any if Any in hints else functools.reduce(operator.or_, hints)
    if kind == "array":
        items = schema.get("items")
        return types.GenericAlias(list, type_hint(items)) if items else list
    if kind == "object":
        values = schema.get("additionalProperties")
        return types.GenericAlias(dict, (str, type_hint(values))) if values else dict
    return _SCALAR_HINTS.get(str(kind), Any)


def docstring(description: str, arguments: Mapping[str, Schema]) -> str:
    """A Google-style docstring, from which transformers reads all of the text back."""
    lines = [_as_plain_text(description)]
    if arguments:
        lines += ["", "Args:"]
    for name, schema in arguments.items():
        # Parentheses, where a type may stand, keep a name such as maxReturns from its colon.
        label = f"{name} ()" if _MARKERS.search(f"{name}:") else name
        lines.append(f"    {label}: {_as_plain_text(_describe(name, schema))}")
    return "\n".join(lines)


def _as_plain_text(text: str) -> str:
    return _MARKERS.sub(r"\1 -", text)


def _describe(argument: str, schema: Schema) -> str:
    """One line that is never empty, as transformers would misread anything else."""
    text = " ".join((schema.get("description") or "").split()) or argument
    rules = _beyond_hint(schema)
    return f"{text} {json.dumps(rules, ensure_ascii=False)}" if rules else text


def _beyond_hint(schema: Schema) -> Schema:
    """The members of a schema that say more than its type hint does."""
    rules = {key: schema[key] for key in _DESCRIBED_KEYWORDS if key in schema}
    for key in _NESTING_KEYWORDS:
        nested = schema[key] if isinstance(schema.get(key), list) else [schema.get(key)]
        if any(isinstance(each, dict) and _beyond_hint(each) for each in nested):
            rules[key] = schema[key]
    return rules
