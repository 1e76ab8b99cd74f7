"""How much memory finished runs keep. The model is scripted."""

import gc

import numpy as np
import psutil

import nbsubagents as nbs
from tests.benchmarks.harness import isolated, limit, stand_in

RUNS, MEGABYTES = 100, 4


def resident_megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def share_and_forget(agents, number, megabytes):
    data = {"values": np.full(megabytes * 125_000, float(number))}
    agents.spawn("Read notes.txt.", share={"data": data}).wait()


def main():
    with isolated(), stand_in("--repeat", 0) as url, nbs.Subagents(base_url=url) as agents:
        share_and_forget(agents, -1, 1)  # so that imports are not counted
        before = resident_megabytes()
        for number in range(RUNS):
            share_and_forget(agents, number, MEGABYTES)
        grown = resident_megabytes() - before
        limit("Growth of the kernel", grown, "MB", 50, f"{RUNS} runs, each given {MEGABYTES} MB")
        share_and_forget(agents, RUNS, 100)
        grown = resident_megabytes() - before
        limit("Growth of the kernel", grown, "MB", 50, "and one more, given 100 MB in a dict")


if __name__ == "__main__":
    main()
