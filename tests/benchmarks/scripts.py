"""Whether a turn of `ScriptedModel` costs the same late in a long run as in a short one."""

import time

import nbsubagents as nbs
from tests.benchmarks.harness import compare, isolated


def milliseconds_a_turn(turns):
    script = [{"calls": [{"Read": {"file_path": "notes.txt"}}]}] * turns + ["Done."]
    with isolated(), nbs.Subagents(model=nbs.ScriptedModel(script), token_budget=10**12) as agents:
        began = time.process_time()
        agents.spawn("Read notes.txt.", max_turns=turns + 2).wait()
        return 1000 * (time.process_time() - began) / turns


def main():
    milliseconds_a_turn(1)  # imports
    short, long = (min(milliseconds_a_turn(turns) for _ in range(3)) for turns in (300, 900))
    compare("A scripted run of 900 turns, CPU a turn", long, short, "300 turns", "ms", 1.25)


if __name__ == "__main__":
    main()
