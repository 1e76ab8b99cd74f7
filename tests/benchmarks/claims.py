"""What checking ten code claims costs from cold, and how the audit grows with a report."""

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
from nbsubagents.schema.events import Claimed
from nbsubagents.schema.report import Claim, Evidence
from nbsubagents.verify.audit import audit
from tests.verify.world import new_state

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


def audit_seconds(count):
    """The CPU time to audit a report of `count` sentences, each with a code claim of its own."""
    state, random, texts = new_state(), np.random.default_rng(count), []
    for n in range(1, count + 1):
        value = {"total": random.uniform(1e3, 9e4), "late": random.random(), "orders": 300 + 7 * n}
        texts.append(
            f"Store {n} took ${value['total']:,.0f} from {value['orders']:,} orders, "
            f"and {value['late']:.1%} were late."
        )
        code = (
            f"s = orders[orders.store == 'Store {n}']\n"
            "{'total': s.amount.sum(), 'late': s.late.mean(), 'orders': len(s)}"
        )
        said = {"text": texts[-1], "evidence": Evidence(code=code), "observed": value}
        state.apply(Claimed(claim=Claim(number=n, verdict="reproduced", **said)))
    began = time.process_time()
    found = audit(" ".join(texts) + " It cost $7.77.", None, state, Scope(Path(), Path()), "")
    assert [item.text for item in found.unchecked] == ["$7.77"], found.unchecked
    return time.process_time() - began


def main():
    for count in (25, 200, 800):
        seconds = min(audit_seconds(count) for _ in range(REPEATS))
        print(f"audit of {count} code claims: {seconds:.2f} s of CPU (best of {REPEATS})")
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
