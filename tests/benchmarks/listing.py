"""The time of `%agents list` with 5,000 stored runs, which are copies of one scripted run."""

import random
import time
from pathlib import Path

import nbsubagents as nbs
from nbsubagents.jupyter.magics.stored_runs import earlier_runs_bundle, list_bundle
from tests.benchmarks.harness import CHECKOUT, isolated, limit
from tests.benchmarks.replays import REPEATS, milliseconds

RUNS = 5000
READ = {"calls": [{"Read": {"file_path": "notes.txt"}}]}


def store_runs(project):
    """Each has five 4 kB reads, and a brief of 40 words and a report of 300 that are its own."""
    with nbs.Subagents(model=nbs.ScriptedModel([*[READ] * 5, "THE_REPORT"])) as agents:
        (run := agents.spawn("THE_BRIEF", description="THE_LABEL")).wait()
    original = Path(project, ".nbsubagents", "runs", f"{run.id}.jsonl")
    journal, choose = original.read_text("utf-8"), random.Random(0).choices
    words = [word for word in (CHECKOUT / "README.md").read_text("utf-8").split() if word.isalpha()]
    for number in range(1, RUNS):
        text = journal.replace(run.id, run_id := f"{number:012x}")
        for mark, count in (("THE_LABEL", 5), ("THE_BRIEF", 40), ("THE_REPORT", 300)):
            text = text.replace(mark, " ".join(choose(words, k=count)))
        original.with_stem(run_id).write_text(text, "utf-8")


def main():
    with isolated() as project:
        store_runs(project)
        with nbs.Subagents() as agents:
            runs, began = agents.runs, time.process_time()
            assert f"{RUNS:,} runs" in list_bundle(runs, "")["text/plain"]
            print(f"The first list builds the index: {time.process_time() - began:.1f} s of CPU")
            for what, action in {
                "%agents list": lambda: list_bundle(runs, ""),
                "%agents list with two words": lambda: list_bundle(runs, "agent notebook"),
                "%agents list with a word that no run has": lambda: list_bundle(runs, "quince"),
                "%agents in a new kernel": lambda: earlier_runs_bundle(runs),
                "Completing a run's name": lambda: list(runs.handles().starting_with("agent")),
            }.items():
                began, taken = time.process_time(), milliseconds(action)
                beside = f"{1000 * (time.process_time() - began) / REPEATS:.0f} ms of CPU"
                limit(f"{what}, {RUNS:,} stored", taken, "ms", 300, beside)


if __name__ == "__main__":
    main()
