"""Proves the figures of long analyses in real workers.

python -m tests.execution.measure_analyses FOLDER, where the folder has the tables that they name.
"""

import importlib
import shutil
import sys
import tempfile
from pathlib import Path

import yaml

from nbsubagents.execution.sandbox import sandbox_status
from tests.execution.bench import Bench


def main(folder):
    analyses = yaml.safe_load(Path(__file__).with_name("analyses.yaml").read_text("utf-8"))
    with (
        tempfile.TemporaryDirectory() as root,
        Bench(Path(root).resolve(), sandbox_status().available) as bench,
    ):
        for analysis in analyses:
            read = importlib.import_module(analysis.get("library", "pandas")).read_csv
            for name in analysis.get("files", []):
                shutil.copy(folder / name, root)
            bench.share(**{n: read(folder / file) for n, file in analysis.get("share", {}).items()})
            bench.run(*analysis["calls"], timeout=300)
            proof = bench.prove(*analysis["expressions"], timeout=300)
            faults = {e: computed.reason for e, computed in proof.values.items() if computed.fault}
            print(
                f"{len(proof.values) - len(faults)} of {len(proof.values)} figures passed; "
                f"{len(proof.recipe.steps)} of {len(bench.history.steps)} statements kept; "
                f"{len(bench.jobs)} fresh runs",
                flush=True,
            )
            for expression, reason in faults.items():
                print(f"    {expression}: {reason}")
            for job in bench.jobs[1:2]:
                print(f"    run again: {job['expressions']}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
