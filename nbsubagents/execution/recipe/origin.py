"""What the text of code shows about where a value comes from."""

import ast
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

MAX_NUMBERS = 300  # that one value may carry

Function = ast.FunctionDef | ast.Lambda


@dataclass(frozen=True)
class Origin:
    """Where a value may come from. With neither `data` nor `shaped`, only the code decides it."""

    data: bool = False
    # The data gives it only its length, as in a column that was filled with one number.
    shaped: bool = False
    outside: bool = False  # some of the data is not in a variable, so it cannot be perturbed
    # Each typed number that it could be, and the literals that the number comes from.
    numbers: dict[float, frozenset[ast.Constant]] = field(default_factory=dict)
    parts: dict[Any, "Origin"] = field(default_factory=dict)  # by key, column or position
    function: Function | None = None
    is_module: bool = False

    def whole(self) -> "Origin":
        return join(self) if self.parts else self

    def bare(self) -> "Origin":
        """Its bearing on a value that it selects or steers, but does not become."""
        whole = self.whole()
        return Origin(whole.data, whole.shaped, whole.outside)

    def part(self, key: object) -> "Origin":
        if key in self.parts:
            part = self.parts[key]
            return replace(part, shaped=True, outside=self.outside) if self.data else part
        return replace(self, parts={}) if self.data and isinstance(key, str) else self.whole()


DATA, OUTSIDE = Origin(data=True), Origin(data=True, outside=True)


def join(*origins: Origin) -> Origin:
    every = [*origins, *(part.whole() for origin in origins for part in origin.parts.values())]
    numbers: dict[float, frozenset[ast.Constant]] = {}
    for origin in reversed(every):  # if there are too many, the latest are kept
        for number, literals in islice(origin.numbers.items(), MAX_NUMBERS - len(numbers)):
            numbers[number] = numbers.get(number, literals) | literals
    return Origin(
        data=any(origin.data for origin in every),
        shaped=any(origin.shaped for origin in every),
        outside=any(origin.outside for origin in every),
        numbers=numbers,
    )
