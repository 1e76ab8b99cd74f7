"""The launches behind the `replays-*` samples, which every later release must replay.

To add the sample of a new format, run `python -m tests.runtime.stored.launches FOLDER` on the
commit that releases it. Never record an earlier sample again, and never edit a launch: the source
of the two functions below is part of what the runs were stored under.
"""

import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import nbsubagents as nbs
from tests.support.api import Api, call

BUILT_IN_TYPES = ("analyst", "Explore", "general-purpose", "guide", "Plan", "reviewer")


@dataclass
class Total:
    month: int
    revenue: float


def names_the_month(report):
    return "March" in report.text


def exchange_rate(currency: str) -> float:
    """Dollars for one unit of a currency."""
    return 1.25


def launch_all(agents):
    """Each run or batch by name, after it has ended."""
    Path("notes.txt").write_bytes(b"Amounts are in euros.\n")
    orders = pd.DataFrame(
        {
            "month": [2, 2, 3, 3],
            "region": ["north", "south"] * 2,
            "revenue": [180.0, 120.0, 145.0, 95.0],
        }
    )
    share = {"orders": orders}
    runs = {
        "frame": agents.spawn("Total March.", "analyst", share=share, checks=[names_the_month]),
        "typed": agents.spawn("Give March as a record.", "analyst", share=share, returns=Total),
        "lead": agents.spawn("Lead the audit.", share=share, name="lead"),
        "batch": agents.spawn_each("Total this region.", orders.groupby("region"), "analyst"),
        "follow-up": agents.spawn("Count the orders.", "analyst", share=share),
        "options": agents.spawn(
            "Look up the euro.", tools="Read, Grep", extra_tools=[exchange_rate], max_words=50
        ),
        **{name: agents.spawn(f"Say hello, {name}.", name) for name in BUILT_IN_TYPES},
    }
    for run in runs.values():
        run.wait()
    runs["follow-up"].tell("And the regions?").wait()
    runs["fork"] = runs["frame"].fork("Say hello, fork.")
    runs["fork"].wait()
    return runs


def _stage(api):
    march = "orders[orders.month == 3].revenue.sum()"
    claim = call("Claim", text="March revenue was 240.", code=march)
    totals = call("Python", code="totals = orders.groupby('month').revenue.sum()\ntotals")
    answer = "March revenue was 240."
    api.on("Total March.", [totals], [claim], answer)
    api.on("as a record", [claim], [call("Result", value={"month": 3, "revenue": 240})], answer)
    delegations = [
        call("Agent", description=name, name=name, run_in_background=False, **task)
        for name, task in {
            "sum": {"subagent_type": "analyst", "prompt": "Total March."},
            "unit": {"subagent_type": "Explore", "prompt": "Find the currency."},
        }.items()
    ]
    api.on("Lead the audit.", delegations, [call("Claim", adopt="sum#1")], f"{answer} In euros.")
    api.on("Find the currency.", [call("Read", file_path="notes.txt")], "Amounts are in euros.")
    two_rows = call("Claim", text="It has 2 orders.", code="len(item)")
    api.on("Total this region.", [two_rows], "It has 2 orders.")
    api.on(
        "Count the orders.",
        [call("Claim", text="There are 4 orders.", code="len(orders)")],
        "There are 4 orders.",
        [call("Claim", text="There are 2 regions.", code="orders.region.nunique()")],
        "There are 2 regions.",
    )
    api.on("Look up the euro.", [call("exchange_rate", currency="EUR")], "The euro is dearer.")
    api.on("Say hello", "Hello.")


def record(target):
    api = Api()
    _stage(api)
    with tempfile.TemporaryDirectory() as project:
        os.chdir(project)
        with nbs.Subagents(base_url=api.url, allow="Python") as agents:
            launch_all(agents)
        unwanted = shutil.ignore_patterns("owners", ".gitignore")
        shutil.copytree(".nbsubagents", target, ignore=unwanted)


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
