"""CPU and memory of the agent loop, beside a bare `messages.stream()` loop and pydantic-ai."""

import argparse
import statistics
import sys

from tests.benchmarks.harness import compare, contend, isolated, stand_in

BARE = "bare loop"


def medians(pythons, url, agents, turns, repeats):
    """The contenders take turns, so that a busy spell on the machine falls on all of them."""
    runs = {name: [] for name in pythons}
    for _ in range(repeats):
        for name, python in pythons.items():
            runs[name].append(figures := contend(name, url, agents, python))
            assert figures["turns"] == agents * turns, figures
    return [
        {key: statistics.median(run[key] for run in own) for key in own[0]} for own in runs.values()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON", help="one that has pydantic-ai-slim[anthropic]")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    pair = {"nbsubagents": sys.executable, "bare": sys.executable}
    field = pair | {"one-by-one": sys.executable}
    field |= {"pydantic-ai": options.peer} if options.peer else {}
    with isolated(), stand_in("--latency", 0.2) as url:
        ours, bare, singly, *peers = medians(field, url, 200, 6, options.repeats)
        compare("200 agents, CPU a turn", ours["ms"], bare["ms"], BARE, "ms", 1)
        compare("200 agents launched one by one", singly["ms"], bare["ms"], BARE, "ms", 0.8)
        for peer in peers:
            compare("200 agents, CPU a turn", ours["ms"], peer["ms"], "pydantic-ai", "ms", 1 / 3)
        compare("200 agents, peak memory", ours["mb"], bare["mb"], BARE, "MB", 1.5)
        many = contend("nbsubagents", url, 2000)
        compare("2,000 items", many["wall"], ours["wall"], "200 items", "s", 11)
    with isolated(), stand_in("--repeat", 99) as url:
        ours, bare = medians(pair, url, 1, 100, options.repeats)
        compare("One agent of 100 turns, CPU a turn", ours["ms"], bare["ms"], BARE, "ms", 1.2)


if __name__ == "__main__":
    main()
