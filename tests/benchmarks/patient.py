"""An isolated `Subagents` for an endpoint that may take as long as it likes to answer."""

import os
import shutil
from contextlib import contextmanager

import nbsubagents as nbs
from tests.benchmarks.harness import isolated

A_DAY_IN_MILLISECONDS = 86_400_000


@contextmanager
def patient_agents(url, out, workers):
    """However it ends, the store is kept in `out`, which then opens as a project's root."""
    out.mkdir(parents=True, exist_ok=True)
    with isolated() as project:
        (project / "notes.txt").unlink()
        os.environ["CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS"] = str(A_DAY_IN_MILLISECONDS)
        limits = {"max_workers": workers, "max_concurrent": 50}
        try:
            with nbs.Subagents(root=project, base_url=url, replay="off", **limits) as agents:
                yield agents
        finally:
            if (store := project / ".nbsubagents").exists():
                shutil.copytree(store, out / store.name, dirs_exist_ok=True)


def share(count, total):
    return f"{count} of {total} ({count / total:.1%})" if total else "0 of 0"


def against(target, is_met):
    return f"target {target} {'met' if is_met else 'MISSED'}"
