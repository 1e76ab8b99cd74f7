"""The parts of a typed result that are a model's opinion, and so need no evidence."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeAlias, TypeVar

from nbsubagents.schema.base import Json

T = TypeVar("T")
_KEYWORD = "judgement"
_DEEPEST = 20


class _Marker:
    @staticmethod
    def __get_pydantic_json_schema__(schema: Any, handler: Any) -> Json:
        return {**handler(schema), _KEYWORD: True}


Judgement: TypeAlias = Annotated[T, _Marker]
Judgement.__doc__ = """Marks a field of a typed result as the model's opinion.

Every other number in a result must be backed by the data. A grade, a confidence or a piece of code
cannot be, so mark it, and the card will say that it was not checked. Its value is a plain `T`.

Examples
--------
>>> from dataclasses import dataclass
>>> @dataclass
... class Audit:
...     duplicates: int
...     grade: nbs.Judgement[int]
>>> run = nbs.spawn("Audit this table.", "analyst", share={"orders": orders}, returns=Audit)
"""


def without_judgements(value: object, schema: Json) -> object:
    """`value`, with None in the place of each part that `schema` marks as a judgement."""
    return _SchemaWalk(schema).strip(value, [schema], "value")


def judgements_in(value: object, schema: Json) -> list[str]:
    """The names of the parts of `value` that are judgements, such as "value.grade"."""
    walk = _SchemaWalk(schema)
    walk.strip(value, [schema], "value")
    return list(walk.found)


class _SchemaWalk:
    def __init__(self, root: Json) -> None:
        self.found: dict[str, None] = {}
        self._definitions = root.get("$defs", {})

    def strip(self, value: object, schemas: list[Any], name: str) -> object:
        forms = [form for schema in schemas for form in self._forms(schema, _DEEPEST)]
        if any(form.get(_KEYWORD) for form in forms):
            self.found[name] = None
            return None
        if isinstance(value, dict):
            return {key: self._field(item, forms, key, name) for key, item in value.items()}
        if isinstance(value, list):
            return [self._item(item, forms, place, name) for place, item in enumerate(value)]
        return value

    def _field(self, value: object, forms: list[Json], key: str, name: str) -> object:
        if named := [f["properties"][key] for f in forms if key in f.get("properties", {})]:
            return self.strip(value, named, f"{name}.{key}")
        return self.strip(value, [f.get("additionalProperties") for f in forms], f"{name}[…]")

    def _item(self, value: object, forms: list[Json], place: int, name: str) -> object:
        if placed := [s for form in forms for s in form.get("prefixItems", [])[place : place + 1]]:
            return self.strip(value, placed, f"{name}[{place}]")
        return self.strip(value, [form.get("items") for form in forms], f"{name}[…]")

    def _forms(self, schema: object, depth: int) -> Iterator[Json]:
        """A schema, and all that it refers to or offers as alternatives."""
        if isinstance(schema, dict) and depth:
            yield schema
            referred = self._definitions.get(str(schema.get("$ref")).rpartition("/")[2])
            for other in (referred, *schema.get("anyOf", []), *schema.get("oneOf", [])):
                yield from self._forms(other, depth - 1)
