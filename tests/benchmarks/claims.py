"""What checking ten code claims costs, from cold."""

import asyncio
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from nbsubagents.execution.checker import Checkers
from nbsubagents.execution.fingerprint import fingerprint
from nbsubagents.execution.sandbox import Place, sandbox_status
from nbsubagents.execution.snapshot import Snapshots
from nbsubagents.files.scope import Scope

REPEATS = 3
ROWS = 20_000
CLAIMS = [
    "len(orders)",
    "orders.amount.sum()",
    "orders.amount.median()",
    "orders.groupby('region').amount.mean()",
    "orders.region.value_counts()",
    "(orders.amount > 50).mean()",
    "orders[orders.month == 3].amount.sum()",
    "orders.groupby('month').amount.sum().idxmax()",
    "orders.amount.isna().sum()",
    "orders.amount.corr(orders.month)",
]


def import_seconds():
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import pandas"], check=True)
    return time.perf_counter() - began


async def check_seconds(root, variables):
    checkers, place = Checkers(), Place(Scope(root, root), sandbox_status().available)
    began = time.perf_counter()
    for code in CLAIMS:
        seen = await checkers.observe(code, place, variables, {}, 60)
        assert "value" in seen, seen
    seconds = time.perf_counter() - began
    await checkers.close()
    return seconds


def main():
    random = np.random.default_rng(0)
    orders = pd.DataFrame(
        {
            "region": random.choice(["north", "south", "east"], ROWS),
            "month": random.integers(1, 13, ROWS),
            "amount": random.gamma(2, 30, ROWS),
        }
    )
    snapshots = Snapshots()
    variables = {"orders": snapshots.hold("orders", orders, fingerprint("orders", orders).digest)}
    with tempfile.TemporaryDirectory() as root:
        pairs = [
            (asyncio.run(check_seconds(Path(root).resolve(), variables)), import_seconds())
            for _ in range(REPEATS)
        ]
    checked, imported = map(min, zip(*pairs, strict=True))
    print(
        f"{len(CLAIMS)} claims, one after another: {checked:.2f} s; one cold `import pandas`: "
        f"{imported:.2f} s ({checked / imported:.2f}x, best of {REPEATS})"
    )


if __name__ == "__main__":
    main()
