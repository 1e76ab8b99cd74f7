"""A value for every row: the tokens of 2,000 rows, and the time and memory of 100,000."""

import json
import random
import resource
import subprocess
import sys
import time
from typing import Literal

import pandas as pd

import nbsubagents as nbs
from nbsubagents.schema.text import estimate_tokens
from tests.benchmarks.harness import compare, isolated, limit, stand_in

BRIEF = "Is each note a bug report or praise?"
LABEL = "praise"
WORDS = ("the", "export", "screen", "crashed", "again", "love", "new", "search", "after", "login")


def notes(count, words):
    pick = random.Random(0).choices
    return pd.Series([f"{n} {' '.join(pick(WORDS, k=words - 1))}" for n in range(count)])


def label(url, count, words):
    texts = notes(count, words)
    options = {"chunk": 50, "returns": Literal["bug", "praise"], "token_budget": 10**9}
    with nbs.Subagents(base_url=url, model="sonnet") as agents:
        agents.spawn_each(BRIEF, ["imports"], **options).wait()
        estimate = agents.preview(BRIEF, items=texts, **options).estimate
        began = time.perf_counter()
        batch = agents.spawn_each(BRIEF, texts, **options).wait()
        assert (batch.to_frame().value == LABEL).sum() == count
        seconds = time.perf_counter() - began
    return {
        "seconds": seconds,
        "tokens": batch.usage.total_tokens,
        "estimate": estimate.tokens,
        "bare": estimate_tokens("".join(texts) + LABEL * count),
        "megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def in_a_fresh_process(url, count, words=15):
    with isolated():
        command = [sys.executable, "-m", "tests.benchmarks.rows", url, str(count), str(words)]
        return json.loads(subprocess.check_output(command))


def main():
    with isolated(), stand_in("--label", LABEL) as url:
        for words in (15, 7):
            ours = in_a_fresh_process(url, 2_000, words)
            what, bare = f"2,000 rows of {words} words", "the rows and answers alone"
            compare(what, ours["tokens"], ours["bare"], bare, "tokens", 1.5)
            print(f"The preview estimated {ours['estimate']:,} tokens.")
        few, many = in_a_fresh_process(url, 10_000), in_a_fresh_process(url, 100_000)
    compare("100,000 rows", many["seconds"], few["seconds"], "10,000 rows", "s", 11)
    limit("Peak memory", many["megabytes"], "MB", 500, "100,000 rows")


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(label(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))))
    else:
        main()
