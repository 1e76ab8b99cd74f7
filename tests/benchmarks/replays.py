"""The time of a replay with few and many stored runs, and the growth of a journal."""

import statistics
import time

import numpy as np
import pandas as pd

import nbsubagents as nbs
from nbsubagents.execution.cache import cache_root
from nbsubagents.execution.fingerprint import fingerprint
from tests.benchmarks.harness import compare, isolated, limit, stand_in

REPEATS = 21
BRIEF = "Read notes.txt and say whether anything is wrong."


def milliseconds(action):
    def once():
        began = time.perf_counter()
        action()
        return 1000 * (time.perf_counter() - began)

    return statistics.median(once() for _ in range(REPEATS))


def replay(url, orders):
    with nbs.Subagents(base_url=url) as agents:
        run = agents.spawn(BRIEF, "analyst", share={"orders": orders})
        run._repr_mimebundle_()
        assert run.replayed
        assert not any(path.is_file() for path in cache_root().rglob("*"))


def store_more(count):
    model = nbs.ScriptedModel([{"turns": ["Nothing to add."]}])
    with nbs.Subagents(model=model, token_budget=None) as agents:
        agents.spawn_each(f"One of {count} others.", range(count), "Explore").wait()


def journal_bytes(turns):
    with (
        isolated() as project,
        stand_in("--repeat", turns - 1) as url,
        nbs.Subagents(base_url=url, model="claude-sonnet-5-5", token_budget=None) as agents,
    ):
        (run := agents.spawn(BRIEF, max_turns=1000)).wait()
        return (project / ".nbsubagents/runs" / f"{run.id}.jsonl").stat().st_size


def main():
    orders = pd.DataFrame(np.random.default_rng(0).random((1_250_000, 10)))
    hashing = milliseconds(lambda: fingerprint("orders", orders))
    with isolated(), stand_in() as url:
        with nbs.Subagents(base_url=url) as agents:
            agents.spawn(BRIEF, "analyst", share={"orders": orders}).wait()
        for more, total in ((9, 10), (9990, 10_000)):
            store_more(more)
            taken = milliseconds(lambda: replay(url, orders))
            beside = f"plus {hashing:.1f} ms to hash 100 MB"
            limit(f"A replay and its card, {total:,} stored", taken - hashing, "ms", 50, beside)
    long, short = (journal_bytes(turns) / turns for turns in (200, 20))
    compare("Journal of 200 turns, a turn", long, short, "of 20 turns", "bytes", 1)


if __name__ == "__main__":
    main()
