"""One browser tab: its address, the rats that stand at it, and what the controls do. It knows nothing of Solara."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from habitsim.design.parameters import whole_number
from habitsim.errors import HabitsimError, is_users_file, require, unknown
from habitsim.lab.catalogue import Found, file_in, find_model, sources_of
from habitsim.lab.users_files import Unconfirmed, trust
from habitsim.runs.disk import Stamp, stamp
from habitsim.viewer import form
from habitsim.viewer.address import BESIDE, CUE, END, Address
from habitsim.viewer.dashboard import dashboard
from habitsim.viewer.menu import Menu
from habitsim.viewer.opening import Opening
from habitsim.viewer.panels import explained
from habitsim.viewer.source import Notice, Source
from habitsim.viewer.timeline import Timeline
from habitsim.viewer.watched import Watched
from habitsim.viewer.what_if import controls


class Side(NamedTuple):
    address: Address
    rat: Watched
    notice: Notice | None
    usual_model: str  # the address of the scenario's


class Tab:
    """An address that cannot be shown leaves a `fault` and no rats. A refused request leaves only a `complaint`."""

    def __init__(self, opening: Opening, query: str = "") -> None:
        self.opening, self.address = opening, Address.parse(query) or opening.address
        self.sides: list[Side] = []
        self.fault: Exception | None = None
        self.complaint: dict[str, str] | None = None
        self.choice_count = 0  # of the changes that can be undone
        self.previous_address = self.address  # before the latest of them
        self._refused_change: tuple[str, str] | None = None  # the key and value that caused `complaint`
        self._loaded: dict[tuple[str, str], Found] = {}
        self._stamps: dict[Path, Stamp] = {}  # of the users' files behind them, from before they were read
        self._open(self.address)

    @property
    def trial(self) -> int:
        return max((side.rat.cohort.trial for side in self.sides), default=0)

    @property
    def total(self) -> int:
        return max((side.rat.life.total for side in self.sides), default=0)

    def act(self, name: str, *arguments: Any) -> None:
        """Do what the browser asks."""
        actions: dict[str, Callable[..., None]] = {
            "step": self.step,
            "play": self.step,
            "phase": self.phase,
            "seek": self.seek,
            "change": self._try_change,
            "ask": self.ask,
            "confirm": self.confirm,
            "start_afresh": self.start_afresh,
            "restore": self.restore_address,
            "dismiss_error": self.dismiss_error,
        }
        self.follow_edits()
        if name != "play":
            self.dismiss_error()
        try:
            actions[name](*arguments)
        except Exception as error:
            self._record_error(error, "trial")

    def _record_error(self, error: Exception, key: str) -> None:
        """Show `error` under the field `key`."""
        self.complaint = {"key": key, "text": explained(error)}
        self._watch(_find_error_sources(error))

    def follow_edits(self) -> bool:
        """If a watched file has changed, reload the rats and retry any refused change. Return whether one had."""
        if (stamps := {file: stamp(file) for file in self._stamps}) == self._stamps:
            return False
        self._stamps, self._loaded, self.sides = stamps, {}, []
        self._open(self.address)
        if refused_change := self._refused_change:
            self.dismiss_error()
            self._try_change(*refused_change)
        return True

    def step(self, trials: int) -> None:
        self._go_to(self.trial + trials)

    def phase(self, forward: bool) -> None:
        """To the next end of one of the first rat's phases, or the last."""
        ends = [*(self.sides[0].rat.life.phase_bounds if self.sides else ()), self.total]
        later, earlier = (end for end in ends if end > self.trial), (end for end in ends if end < self.trial)
        self._go_to(min(later, default=self.total) if forward else max(earlier, default=0))

    def seek(self, side: int, place: float) -> None:
        self._go_to(Timeline(self.sides[side].rat.life, 0).trial_at(place))

    def _go_to(self, trial: int) -> None:
        if self.sides:
            self._show(self.address.changed({"trial": min(max(trial, 0), self.total)}))

    def _try_change(self, key: str, value: str) -> None:
        """Apply a change, or record its error and keep it for `follow_edits` to retry."""
        try:
            self.change(key, value)
        except Exception as error:
            self._refused_change = (key, value)
            self._record_error(error, key)

    def change(self, key: str, value: str) -> None:
        """Choosing a file from a list names it."""
        if key == "trial" and value != END and self.sides:
            value = str(whole_number("The trial", value, 0, self.total))
        menu = {"scenario": self.opening.scenarios, "model": self.opening.models}.get(key.removeprefix(BESIDE))
        if menu and menu.can_load(value) and (file := file_in(value)):
            trust(Path(file))
        address = form.changed(self.address, [side.rat.subject for side in self.sides], self.source, key, value.strip())
        previous_address = self.address
        if self.fault:
            self._open(address)
        else:
            try:
                self._show(address)
            except Unconfirmed:  # such as a saved result's other model. The page asks before it runs the file
                self._open(address)
        if key in form.NAVIGATION_KEYS:
            self._record_choice(previous_address)

    def _record_choice(self, previous_address: Address) -> None:
        if self.address != previous_address:
            self.previous_address = previous_address
            self.choice_count += 1

    def restore_address(self, query: str) -> None:
        """Open an address from the browser's history. Like a link, it does not make any file trusted."""
        self._open(Address.parse(query) or self.opening.address)

    def ask(self, start: str, counts: dict[str, int]) -> None:
        cues = {CUE + name: count for name, count in counts.items() if count}
        self.address = self.address.without(CUE).changed({"start": start, **cues})

    def confirm(self, path: str) -> None:
        if isinstance(self.fault, Unconfirmed) and str(self.fault.path) == path:
            trust(self.fault.path)
            self._open(self.address)

    def start_afresh(self) -> None:
        previous_address = self.address
        self._open(self.opening.address)
        self._record_choice(previous_address)

    def dismiss_error(self) -> None:
        self.complaint = None
        self._refused_change = None

    @property
    def source(self) -> Source:
        return self.opening.source if "from" in self.address else Source()

    def _open(self, address: Address) -> None:
        self.address = address
        try:
            self._show(address)
        except Exception as error:
            self.sides = []
            self.fault = error
            self._watch(_find_error_sources(error))

    def _show(self, address: Address) -> None:
        trial, kept = address.trial, {side.address.query: side for side in self.sides}
        sides = [kept.get(each.query) or self._side(each) for each in address.sides()]
        for side in sides:
            side.rat.go_to(trial)
        self.address, self.sides, self.fault = address, sides, None

    def _side(self, address: Address) -> Side:
        opening = self.opening
        if address.get("from", opening.source.name) != opening.source.name:
            raise HabitsimError(f"This address is of {address['from']}, which the page was not started with.")
        source = opening.source if "from" in address else Source()
        scenario = self._load(opening.scenarios, address.get("scenario", opening.address["scenario"]))
        usual = self._once("usual model", scenario.address, find_model, scenario.cls.model)
        wanted = address.get("model") or usual.address
        model = usual if wanted == usual.address else self._load(opening.models, wanted)
        for owner in address.model_settings():
            require("model", owner, [*opening.models.entries(), usual.address, model.address])
        rat = Watched(source.subject(scenario, model, address))
        self._watch(source.files())
        is_introduced = opening.introduction and address == opening.address.sides()[0]
        return Side(
            address, rat, Notice(opening.introduction) if is_introduced else source.remark(rat.life), usual.address
        )

    def _load(self, menu: Menu, address: str) -> Found:
        if (menu.kind, address) not in self._loaded and not menu.can_load(address):
            raise unknown(menu.kind, address, menu.entries())
        return self._once(menu.kind, address, menu.load, address)

    def _once(self, kind: str, address: str, find: Callable[[Any], Found], wanted: object) -> Found:
        """Until a file changes. It is watched first, so that mending a mistake is noticed."""
        if (kind, address) not in self._loaded:
            self._watch(sources_of(wanted) if isinstance(wanted, str) else ())
            self._loaded[kind, address] = found = find(wanted)
            self._watch(found.files)
        return self._loaded[kind, address]

    def _watch(self, files: Iterable[Path]) -> None:
        self._stamps = {file: stamp(file) for file in files} | self._stamps

    def view(self) -> dict[str, Any]:
        """All that the browser shows. Values under the key "html" are escaped markup, and all others are text."""
        subjects = [side.rat.subject for side in self.sides]
        unconfirmed = str(self.fault.path) if isinstance(self.fault, Unconfirmed) else ""
        usual = [side.usual_model for side in self.sides]
        return {
            "address": self.address.query,
            "trial": self.trial,
            "total": self.total,
            "fault": self.fault and {"text": explained(self.fault), "file": unconfirmed},
            "complaint": self.complaint,
            "follows": bool(self._stamps),
            "sections": form.sections(self.address, subjects, self.opening._replace(source=self.source), usual),
            "question": controls(subjects[0], self.address) if subjects else None,
            "sides": [dashboard(side.rat, self.address, side.notice) for side in self.sides],
        }


def _find_error_sources(error: BaseException) -> Iterator[Path]:
    """Yield the user's files that `error` or its causes came from, and the expected path of a missing module.

    These include helper modules that `sources_of` cannot find, such as those on a path that the file adds itself.
    """
    filenames = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename:
        filenames.append(error.filename)
    paths = [Path(filename).resolve() for filename in filenames if is_users_file(filename)]
    yield from paths
    if isinstance(error, ModuleNotFoundError) and error.name and paths:
        yield paths[-1].parent.joinpath(*error.name.split(".")).with_suffix(".py")
    if error.__cause__:
        yield from _find_error_sources(error.__cause__)
