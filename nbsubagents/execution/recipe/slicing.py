"""Finds the steps that a value needs, by following names backwards through what was run."""

import builtins
import copy
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

from nbsubagents.execution.recipe.drawing import add_drawing, only_looks
from nbsubagents.execution.recipe.effects import RANDOM, NameUse, effects_of
from nbsubagents.execution.recipe.history import parse
from nbsubagents.schema.recipe import Recipe, Step


@dataclass(eq=False)
class _Object:
    changed_by: set[int] = field(default_factory=set)
    consumable: bool = False


@dataclass
class _Variable:
    bound_by: set[int] = field(default_factory=set)
    objects: set[_Object] = field(default_factory=lambda: {_Object()})
    deferred: NameUse | None = None
    is_module: bool = False


class Slicer:
    """Reads the steps once, after which any number of expressions can be traced."""

    def __init__(self, steps: Sequence[Step], ignoring: Set[str] = frozenset()) -> None:
        """No step is taken to depend on the names in `ignoring`."""
        self._steps, self._ignoring = steps, ignoring
        self._variables: dict[str, _Variable] = {}
        self._changers: set[str] = set()
        # Each step's needs, itself included, as the bits of a number: unions of them are cheap.
        self._needs: list[int] = []
        self.changed: list[set[str]] = []  # the names whose values each step may have altered
        for place, step in enumerate(steps):
            self._add(place, step)

    @property
    def bound(self) -> list[str]:
        """The names that the steps assign, define or import."""
        return [n for n, found in self._variables.items() if found.bound_by and n.isidentifier()]

    def steps_for(self, expression: str) -> list[int]:
        """The places of the steps that must run before the expression, in order."""
        return _places(self._needs_of(self._in_full(effects_of(parse(expression.strip()))).reads))

    def needs(self, place: int) -> list[int]:
        """The places of a step and of all those that it depends on."""
        return _places(self._needs[place])

    def _needs_of(self, names: set[str]) -> int:
        needs = 0
        for name in names - self._ignoring:
            is_unknown = name not in self._variables and not hasattr(builtins, name)
            if variable := self._variables.get("*" if is_unknown else name):
                for place in variable.bound_by.union(*(o.changed_by for o in variable.objects)):
                    needs |= self._needs[place]
        return needs

    def _in_full(self, effects: NameUse) -> NameUse:
        """Add what the functions that it uses do, and what depends on the kind of a variable."""
        waiting, seen = [*effects.reads, *effects.deferred], set()
        called = {function for function, _ in effects.calls}
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            variable = self._variables.get(name) if name in effects.reads else None
            own = effects.deferred.get(name) if name in called else None
            for deferred in filter(None, (variable.deferred if variable else None, own)):
                effects.include(deferred)
                waiting += deferred.reads
            if variable and any(held.consumable for held in variable.objects):
                effects.changes.add(name)
        for function, names in effects.calls:
            if function in self._changers:
                effects.changes |= names
        if effects.draws and RANDOM in self._variables:  # without a seed, earlier draws are no help
            effects.reads.add(RANDOM)
            effects.changes.add(RANDOM)
        return effects

    def _add(self, place: int, step: Step) -> None:
        tree = parse(step.code)
        effects = effects_of(tree)
        add_drawing(step.code, tree, effects)
        self._changers |= effects.changers
        if step.may_fail and not any(hasattr(statement, "body") for statement in tree.body):
            # A simple statement that raised did nothing, apart from what its functions did.
            effects = NameUse(reads=effects.reads, calls=effects.calls)
        elif step.may_fail:
            effects.binds = set()
        if self._repeats_import(step, effects):
            effects = NameUse()
        changed_outright = set(effects.changes)
        effects = self._in_full(effects)
        if only_looks(tree):
            effects.changes &= changed_outright
        self._needs.append(self._needs_of(effects.reads) | 1 << place)
        before = {name: self._variable(name) for name in effects.reads & effects.changes}
        self._bind(place, effects)
        changed: set[_Object] = set()
        for name in effects.changes:
            for variable in filter(None, (before.get(name), self._variable(name))):
                # `np.append(a, 1)` changes nothing, but `config.rate = 2` does.
                if not (variable.is_module and any(name in names for _, names in effects.calls)):
                    changed |= variable.objects
        for held in changed:
            held.changed_by.add(place)
        altered = {n for n, v in self._variables.items() if changed & v.objects} if changed else ()
        self.changed.append({*altered, *effects.may_bind})

    def _bind(self, place: int, effects: NameUse) -> None:
        bound = {}
        for name in effects.may_bind:
            new = bound[name] = _Variable({place}, {_Object(consumable=name in effects.consumable)})
            new.deferred = copy.deepcopy(effects.deferred.get(name))
            new.is_module = name in effects.modules
            if name not in effects.binds and (old := self._variables.get(name)):
                new.bound_by |= old.bound_by
                new.objects |= old.objects
                new.deferred = new.deferred or old.deferred
        for name, other in effects.aliases:
            source = (
                bound[other] if other in bound.keys() - effects.reads else self._variable(other)
            )
            if name in bound and not source.is_module:
                bound[name].objects |= source.objects
                bound[name].deferred = bound[name].deferred or source.deferred
        self._variables |= bound

    def _variable(self, name: str) -> _Variable:
        return self._variables.setdefault(name, _Variable())

    def _repeats_import(self, step: Step, effects: NameUse) -> bool:
        """Agents import again in each call. The first time serves for all."""
        earlier = [self._variables.get(name, _Variable()).bound_by for name in effects.modules]
        return step.code.startswith(("import ", "from ")) and all(
            any(self._steps[place] == step for place in places) for places in earlier
        )


def _places(needs: int) -> list[int]:
    return [place for place, bit in enumerate(reversed(f"{needs:b}")) if bit == "1"]


def recipe_for(names: Iterable[str], everything: Recipe) -> Recipe:
    """The steps that rebuild these names or expressions. Nothing is run, so nothing is proved."""
    slicer = Slicer(everything.steps)
    places = {place for name in names for place in slicer.steps_for(name)}
    return Recipe(steps=[everything.steps[place] for place in sorted(places)])
