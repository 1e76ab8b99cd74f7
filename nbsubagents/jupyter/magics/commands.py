"""The subcommands of `%agents`."""

import re
from functools import partial

from nbsubagents.journal.listing import listed_runs
from nbsubagents.jupyter.display.displays import Displays
from nbsubagents.jupyter.magics import listings, stored_runs
from nbsubagents.jupyter.magics.flags import parse_line, take_value
from nbsubagents.jupyter.magics.listings import say, show
from nbsubagents.jupyter.magics.login import log_in
from nbsubagents.jupyter.magics.options import shared_values
from nbsubagents.runtime.api.batch import Batch, controls_of, entry_of, has_ended
from nbsubagents.runtime.api.cleaning import clean
from nbsubagents.runtime.api.run import Run, UnknownRun
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.runtime.base.control import RunControl
from nbsubagents.runtime.base.stopping import at_work_in, stop_all
from nbsubagents.runtime.base.user import frontend
from nbsubagents.runtime.base.user.waiting import wait_for
from nbsubagents.runtime.spec.project import Project
from nbsubagents.schema.errors import InputError, unknown
from nbsubagents.schema.text import plural
from nbsubagents.views.listings.tables import table_bundle
from nbsubagents.views.listings.usage import usage_bundle

NAMED_COMMANDS = ("show", "wait", "stop", "tell")
COMMANDS = ("list", *NAMED_COMMANDS, "types", "usage", "login", "trust", "doctor", "clean")
_KEEP_DAYS = 30
_SHARE_FLAG = re.compile(r"^(?:--|[–—])share\b|\s--share[ =]\S+$")
_ITEM = re.compile(r"""(?P<batch>[\w-]+)\[(?P<quote>["']?)(?P<key>.+)(?P=quote)\]""")


def find(agents: Subagents, name: str | None) -> Run | Batch:
    """By its name, its id or a variable that holds it; with no name, the latest."""
    launched = agents.runs.launched
    if not name:
        if not launched:
            raise InputError(
                "Nothing has been launched in this kernel. Name a stored run: see `%agents list`."
            )
        return launched[-1]
    variables = frontend.current().variables()
    if isinstance(held := variables.get(name), Run | Batch):
        return held
    if match := _ITEM.fullmatch(name):
        batch = variables.get(match["batch"], agents.runs.batch_named(match["batch"]))
        if isinstance(batch, Batch):
            return _item(batch, match["key"], is_quoted=bool(match["quote"]))
    return agents.runs.batch_named(name) or agents.runs[name]


def find_run(agents: Subagents, name: str | None, magic: str) -> Run:
    """As `find`, for a magic that needs one run."""
    found = find(agents, name)
    if isinstance(found, Batch):
        raise InputError(
            f"That is a batch. Name one of its items: {magic} {name or entry_of(found).id}[0]"
        )
    return found


def _item(batch: Batch, key: str, *, is_quoted: bool) -> Run:
    """A card shows a key without quotes, so a bare number is a position only if it is no key."""
    try:
        return batch[key]
    except UnknownRun:
        is_position = re.fullmatch(r"-?\d{1,9}", key) and -len(batch) <= int(key) < len(batch)
        if is_quoted or not is_position:
            raise
        return batch[int(key)]


class Commands:
    def __init__(self, agents: Subagents, displays: Displays) -> None:
        self._agents, self._runs, self._displays = agents, agents.runs, displays

    def carry_out(self, line: str) -> None:
        command, rest = [*line.split(maxsplit=1), "", ""][:2]
        if not command:
            self._overview()
        elif command not in COMMANDS:
            raise InputError(unknown("subcommand", command, COMMANDS))
        elif rest and command in ("types", "usage"):
            raise InputError(f"`%agents {command}` takes nothing after it.")
        else:
            getattr(self, f"_{command}")(rest.strip())

    def _overview(self) -> None:
        earlier = stored_runs.earlier_runs_bundle(self._runs)
        if self._runs.launched or not earlier:
            self._displays.show_tree(self._agents)
        if earlier:
            show(earlier)

    def _list(self, words: str) -> None:
        show(stored_runs.list_bundle(self._runs, words))

    def _show(self, name: str) -> None:
        self._displays.show(find(self._agents, name))

    def _wait(self, name: str) -> None:
        if name:
            self._displays.show(item := find(self._agents, name))
            wait_for(partial(has_ended, item), what=name)
            return
        while working := self._working():
            wait_for(working[-1].has_ended, what="A run")
        self._displays.show_tree(self._agents)

    def _stop(self, name: str) -> None:
        if name:
            item = find(self._agents, name)
            count = len(set(at_work_in(controls_of(item))))
            item.stop()
        else:
            count = len(working := self._working())
            stop_all(working, "You stopped it.")
        say(f"Stopped {plural(count, 'run')}." if count else "There was nothing to stop.")

    def _working(self) -> list[RunControl]:
        """All that can spend, whether or not the tree lists it: children first, then by age."""
        working = list(self._runs.resources.working)
        return sorted(working, key=lambda run: (-run.state.started.depth, run.state.started.at))

    def _tell(self, rest: str) -> None:
        name, message = take_value(rest)
        share = None
        if _SHARE_FLAG.search(message):
            line = parse_line(f"@run {message}", has_brief=True)
            for flag in line.flags.keys() - {"--share"}:
                raise InputError(unknown("flag of `%agents tell`", flag, ["--share"]))
            message, share = line.rest, shared_values(line, frontend.current().variables())
        if not message:
            raise InputError("Say whom to tell what: %agents tell NAME [--share a,b] message")
        run = find_run(self._agents, name, "%agents tell")
        self._displays.show(run.tell(message, share))

    def _types(self, _: str) -> None:
        show(listings.types_bundle(self._agents))

    def _usage(self, _: str) -> None:
        show(usage_bundle(self._runs.resources.ledger, list(map(entry_of, self._runs.launched))))

    def _doctor(self, rest: str) -> None:
        if rest not in ("", "--live"):
            raise InputError(unknown("flag", rest, ["--live"]))
        show(listings.doctor_bundle(self._agents))
        if rest:
            show(listings.live_bundle(self._agents))

    def _login(self, rest: str) -> None:
        if rest:
            raise InputError(
                "A key typed in a cell is saved with the notebook. Delete it there, "
                "then run `%agents login` alone."
            )
        log_in()

    def _trust(self, rest: str) -> None:
        if rest not in ("", "--revoke"):
            raise InputError(unknown("flag", rest, ["--revoke"]))
        trust = Project(self._runs.resources).trust
        if rest:
            trust.revoke()
            say("This project is no longer trusted.")
        elif pending := trust.pending():
            show(table_bundle("This project asks to", [""], [[line] for line in pending]))
            # Headless, the cell itself is the user's word, as any other code in it would be.
            if (
                frontend.current().can_ask()
                and frontend.choice_for(input("Trust it? [y/N] ")) != "y"
            ):
                say("Nothing was trusted.")
                return
            trust.grant()
            say("Trusted, until any of it changes.")
        else:
            say("Nothing in this project is waiting for trust.")

    def _clean(self, rest: str) -> None:
        match = re.fullmatch(r"|(--all)|--days[ =]+(\d+(?:\.\d+)?)", rest)
        if match is None:
            raise InputError("`%agents clean` takes --days N or --all.")
        days = 0 if match[1] else float(match[2] or _KEEP_DAYS)
        cleaned = clean(self._runs, days)
        listed_runs(self._runs.store)  # so that the index keeps no text of the removed runs
        age = f" older than {days:g} days" if days else ""
        kept = f" Kept {plural(cleaned.with_work, 'run')} with work in a worktree."
        say(
            f"Removed {plural(cleaned.runs, 'run')}{age}, and unused snapshots: "
            f"{cleaned.bytes / 1e6:,.1f} MB.{kept if cleaned.with_work else ''}"
        )
