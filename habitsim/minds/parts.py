"""What every part of a theory is, and the contracts that theories share.

A rat's model and its parts share one namespace, which holds the parameters and the parts themselves. So each of them
reads ``self.beta`` or ``self.planner`` by name, and an assignment by any of them is seen by all.
"""

import difflib
import inspect
from collections.abc import Mapping
from types import FrameType
from typing import Any, ClassVar

import numpy as np

from habitsim.compiling.marks import compiled, constant, is_ours
from habitsim.design.layout import Layout
from habitsim.design.parameters import Distribution, Option, Parameter, Setting, declared
from habitsim.errors import HabitsimError, require, unknown
from habitsim.fingerprint import names_used
from habitsim.minds.inactivity import InactivityRule
from habitsim.minds.streams import generator, make_streams

PART_NAMES = ("particle_filter", "world_model", "planner", "cause_prior", "response_rule")


class MissingPart(HabitsimError, AttributeError):
    """A theory was asked for a part that it does not have."""


class Shared:
    """One rat's parameters, parts and random stream, as attributes."""

    mind: Part

    def __init__(self, mind: Part, parameters: Mapping[str, Any], stream: np.ndarray) -> None:
        vars(self).update(parameters, mind=mind, stream=stream)
        self._used: set[str] = set()  # the names that Python code has read or assigned
        self._rng: np.random.Generator | None = None
        self._rng_seed = int(stream[0])  # Python makes the generator on first use, and compiled code before any trial
        self._setting_up: list[Part] = []
        self._borrowers: list[Part] = []  # those that keep a part as an attribute of their own

    def _dissolve(self) -> None:
        """The parts refer to each other, which would keep their arrays alive until the garbage is collected."""
        for each in (*self._borrowers, self):
            vars(each).clear()

    def _has_used_rng(self) -> bool:
        """Whether `rng` has drawn or spawned. Compiled code creates it even for a branch that never runs."""
        if self._rng is None:
            return False
        bits: Any = self._rng.bit_generator
        return bits.seed_seq.n_children_spawned > 0 or bits.state != generator(self._rng_seed).bit_generator.state

    def _declaration(self, name: str) -> Parameter | None:
        holders = (type(self.mind), *self.mind.parts.values())
        found = (getattr(each, name, None) for each in holders)
        return next((each for each in found if isinstance(each, Parameter)), None)


@compiled
class Part:
    """A piece of a theory. Declare `Parameter`s as class attributes, and make its memory in `setup`.

    A part that is made on its own, as ``MyPlanner(layout, beta=2)``, keeps parameters of its own.
    """

    parts: ClassVar[Mapping[str, type[Part]]] = {}  # to add or replace one, assign its class in a subclass
    fixed: ClassVar[Mapping[str, Any]] = {}  # inherited parameters that this class holds at one value
    _shared: Shared
    _own_options: ClassVar[list[tuple[str, Option]]]
    _own_names: ClassVar[set[str]]
    _inactivity_rules: ClassVar[tuple[InactivityRule, ...]] = ()

    stream: np.ndarray  # the rat's own random numbers, for `draw_uniform` and its kin

    def __init_subclass__(cls) -> None:
        parts = {name: part for base in reversed(cls.__mro__) for name, part in vars(base).get("parts", {}).items()}
        for name, value in inspect.getmembers(cls, inspect.isclass):
            if name[0] != "_" and (name in parts or issubclass(value, Part)):
                parts[name] = value
                setattr(cls, name, slot := Setting())  # on an instance, it gives the part
                slot.name = name
        for part in list(parts.values()):  # parts have parts. One that is assigned wins over a default
            for name, inner in getattr(part, "parts", {}).items():
                if name not in parts or (hasattr(part, name) and not hasattr(cls, name)):
                    parts[name] = inner
        cls.parts = parts

    def __init__(self, layout: Layout, *, shared: Shared | None = None, **settings: Any) -> None:
        shared = shared or Shared(self, self.central(settings), make_streams("alone", np.array([0]))[0])
        vars(self).update(layout=layout, _shared=shared)
        for name, option in type(self)._options():  # one whose name is in other use stays at its default
            if name in shared.mind._yielded() or name not in vars(shared):
                vars(self)[name] = option.default
        shared._setting_up.append(self)
        self.setup()
        shared._setting_up.pop()
        for name in self.parts:
            getattr(self, name)

    def setup(self) -> None:
        """Make a naive rat's memory. This always runs as Python, and `self.layout` and the parameters are set."""

    @constant
    def rng(self) -> np.random.Generator:
        """The rat's own NumPy generator."""
        self._shared._used.add("stream")  # rats cannot share a setup that draws from it
        self._shared._rng = self._shared._rng or generator(self._shared._rng_seed)
        return self._shared._rng

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """The parameters that it and its parts declare, by name."""
        cls._check_parts(cls.parts)
        found: dict[str, Parameter] = {}
        for part in cls.parts.values():
            found |= declared(part, Parameter)
        found |= {name: each for name, each in cls._given().items() if name not in found}
        for part in cls.parts.values():  # a user's declaration wins over a built-in part's
            found |= {} if is_ours(part) else declared(part, Parameter)
        found |= declared(cls, Parameter)
        found = {
            name: each for name, each in found.items() if not (isinstance(each, Option) and name in cls._yielded())
        }
        for name, parameter in found.items():
            for holder in (*cls.parts.values(), cls):
                if not isinstance(value := inspect.getattr_static(holder, name, parameter), Parameter):
                    found[name] = parameter.with_default(value)
                    setattr(holder, name, found[name])  # a plain value would hide the rat's own
        usual_first = sorted(found.items(), key=lambda item: not item[1].is_usual)
        return {name: parameter for name, parameter in usual_first if name not in cls.fixed}

    @classmethod
    def _given(cls) -> dict[str, Parameter]:
        """The options that it has without declaring them."""
        return {}

    @classmethod
    def _options(cls) -> list[tuple[str, Option]]:
        if "_own_options" not in vars(cls):
            cls._own_options = [(name, each) for name, each in inspect.getmembers(cls) if isinstance(each, Option)]
        return cls._own_options

    @classmethod
    def _yielded(cls) -> set[str]:
        """The names of options that it, or one of its parts, declares or mentions with a meaning of its own."""
        if "_own_names" not in vars(cls):
            holders, cls._own_names = (cls, *cls.parts.values()), set()
            for name in {*cls._given(), *(name for each in holders for name, _ in each._options())}:
                for holder in (each for each in holders if not isinstance(getattr(each, name, None), Option)):
                    is_default = type(getattr(holder, name, 0)) in (bool, int, float)
                    if not is_default or (not is_ours(holder) and name in names_used(holder, is_ours)):
                        cls._own_names.add(name)
        return cls._own_names

    @classmethod
    def _check_parts(cls, parts: Mapping[str, type]) -> None:
        """A part's contract is the class that its name is annotated with."""
        bases = (base for holder in (cls, *cls.parts.values()) for base in holder.__mro__)
        for base in (base for base in bases if is_ours(base)):
            for name, contract in inspect.get_annotations(base).items():
                if name in parts and not issubclass(parts[name], contract):
                    raise HabitsimError(
                        f"{cls.__name__} cannot use {parts[name].__name__} as its {name}, which must be a subclass of "
                        f"{contract.__module__}.{contract.__name__}."
                    )

    @classmethod
    def central(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value under these settings. One that rats would draw takes its central value."""
        parameters = cls.parameters()
        for name in settings:
            require("parameter", name, parameters)
        values = {name: each.parse(settings.get(name, each.default)) for name, each in parameters.items()}
        return {name: float(v.centre) if isinstance(v, Distribution) else v for name, v in values.items()}

    def __getattr__(self, name: str) -> Any:
        if name[0] != "_" and (shared := self.__dict__.get("_shared")):
            known = shared.__dict__
            if name not in known and name in shared.mind.parts:
                known[name] = shared.mind.parts[name](self.layout, shared=shared)
            if name in known:
                shared._used.add(name)
                if name in shared.mind.parts:  # Python finds it at once from now on, until it is replaced
                    self.__dict__[name] = known[name]
                    shared._borrowers.append(self)
                return known[name]
            if name in PART_NAMES:
                has = ", ".join(shared.mind.parts) or "none"
                raise MissingPart(f"{type(shared.mind).__name__} has no {name}. Its parts are: {has}.")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        shared = self.__dict__.get("_shared")
        if shared and name in PART_NAMES and not shared._setting_up and isinstance(value, Part | type):
            getattr(self, name)  # a theory that lacks it says so
        if not shared or name[0] == "_":
            return object.__setattr__(self, name, value)
        if name not in shared.__dict__ and name not in shared.mind.parts:
            if name not in self.__dict__ and not shared._setting_up:
                _check_new_attribute(self, name, value, inspect.currentframe())
            return object.__setattr__(self, name, value)
        if shared._setting_up[-1:] == [self] and self is not shared.mind and name not in self.parameters():
            raise HabitsimError(f"{name} already belongs to the rat's model. Give the field another name.")
        if name in shared.mind.parts:
            if isinstance(value, type) or not isinstance(value, Part):
                raise HabitsimError(f"A rat's {name} must be a part made as MyPart(rat.mind.layout), not {value!r}.")
            type(shared.mind)._check_parts({name: type(value)})
            for borrower in shared._borrowers:
                vars(borrower).pop(name, None)
        elif parameter := shared._declaration(name):
            if not parameter.assignable and name in shared._used:
                raise HabitsimError(f"{name} shapes how a rat is set up, so it cannot change later. Use --set.")
            value = parameter.parse(value) if parameter.choices or isinstance(value, str | list | None) else value
        shared._used.add(name)
        is_real = isinstance(vars(shared).get(name), float) and isinstance(value, int)
        return setattr(shared, name, float(value) if is_real else value)


def _check_new_attribute(part: Part, name: str, value: object, setattr_frame: FrameType | None) -> None:
    """Reject an attribute that code outside the model creates and that no user-defined method refers to."""
    if _is_called_by_model(setattr_frame):
        return
    if inspect.isfunction(getattr(type(part), name, None)) and not callable(value):
        raise HabitsimError(f"{type(part).__name__}.{name} is a method, so it cannot be {value!r}.")
    if hasattr(type(part), name):
        return
    mind = part._shared.mind
    classes = (type(part), type(mind), *mind.parts.values())
    if any(name in names_used(cls, is_ours) for cls in classes):
        return
    error = unknown("parameter", name, mind.parameters())
    attributes = [attribute for attribute in dir(part) if attribute[0] != "_"]
    if matches := difflib.get_close_matches(name, [*mind.parameters(), *mind.parts, *attributes], 1, 0.8):
        error = unknown("parameter or attribute", name, matches)
    raise HabitsimError(f"Assigning {type(part).__name__}.{name} would have no effect. {error}")


def _is_called_by_model(frame: FrameType | None) -> bool:
    """Whether the callers of `frame` include a method of a `Part`, or habitsim itself, which runs replaced methods."""
    while frame and (frame := frame.f_back):
        code = frame.f_code
        if code.co_name == "__setattr__":
            continue
        if frame.f_globals.get("__name__", "").startswith("habitsim."):
            return True
        is_method = code.co_argcount > 0 and code.co_varnames[0] == "self"
        if is_method and isinstance(frame.f_locals.get("self"), Part):
            return True
    return False


@compiled
class ResponseRule(Part):
    """Turns the values of moves into the probabilities of choosing them. Any theory can use any rule."""

    def begin_trial(self, trial: Any) -> None:
        """See the `Situation`."""

    def probabilities(self, values: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The probability of each of the available `moves`, given the values of all moves."""
        raise NotImplementedError("A response rule needs a probabilities() method")

    def note_choice(self, trial: Any, move: int) -> None:
        """See which move was made. Leave no trace unless ``trial.learn``."""


@compiled
class BasePlanner(Part):
    """What both papers' planners do: value moves, each in its own way, and leave the choice to a response rule."""

    response_rule: ResponseRule

    def action_probabilities(self, values: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The probability of each of the available `moves`, given the values of all moves."""
        return self.response_rule.probabilities(values, moves)


@compiled
class BaseParticleFilter(Part):
    """What both papers' filters do: hold weighted guesses at what the rat cannot see, and resample them."""

    def weights(self) -> np.ndarray:
        """The probability of each guess."""
        raise NotImplementedError

    def resample(self, stream: np.ndarray) -> Any:
        """Draw the next guesses in proportion to their probabilities."""
        raise NotImplementedError
