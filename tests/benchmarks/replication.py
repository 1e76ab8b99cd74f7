"""How many faults of meaning a replication exposes, and how many honest claims it disputes.

    python -m tests.benchmarks.replication --url URL --out DIR [--part 1/2]
    python -m tests.benchmarks.replication --summary DIR [DIR ...]

The first agent is scripted: it reports model-labelled claims. The second is the model at the URL,
which gets one report at a time. Each result is saved as it comes, and parts may share a folder.
"""

import argparse
import json
from contextlib import closing
from pathlib import Path

from tests.benchmarks.patient import against, patient_agents, share
from tests.benchmarks.question_sets import part
from tests.benchmarks.replication_reports import pick, reports
from tests.support.api import Api, call
from tests.verify import tables


def replicate(options):
    shared, out = tables.shared(), options.out.resolve()
    cases, passed_over = pick(shared, options.count, options.seed)
    groups = list(enumerate(reports(cases, options.seed), 1))[options.part]
    print(
        f"{len(groups)} reports. Passed over, as this program could not bind them: "
        f"{passed_over['meaning']} faults and {passed_over['honest']} honest claims.",
        flush=True,
    )
    results = []
    with closing(Api()) as scripted, patient_agents(scripted.url, out, 2) as agents:
        for case in [case for case in cases if not case.variables][options.part]:
            results.append(_saved(out, case, None, []))
        runs = [(_first_run(agents, scripted, n, group, shared), group) for n, group in groups]
        for run, _ in runs:
            run.wait()
        agents.base_url = options.url
        scripted_requests = len(scripted.requests)
        print("The scripted reports are written. Replicating.", flush=True)
        for run, group in runs:
            replication = run.replicate().replication
            assert len(scripted.requests) == scripted_requests, "The script was asked to replicate."
            results += [_saved(out, case, replication, replication.figures) for case in group]
            print(f"{run.name}: {replication.status}", flush=True)
    summarise(results)


def _first_run(agents, scripted, number, group, shared):
    names = sorted({name for case in group for name in case.tables})
    brief = f"Note {number}: list some separate findings from {', '.join(names)}."
    imports = "import numpy as np\nimport pandas as pd"
    calls = [call("Python", code="\n".join([imports, *case.steps])) for case in group]
    report = "\n\n".join(f"From {', '.join(case.tables)}: {case.sentence}" for case in group)
    scripted.on(brief, calls, report)
    share = {name: shared[name] for name in names}
    return agents.spawn(brief, "analyst", name=f"scripted-{number}", share=share)


def _saved(out, case, replication, comparisons):
    own = [found for found in comparisons if found.first.expression in case.variables]
    figures = [
        {
            "text": found.first.text,
            "verdict": found.first.verdict,
            "detail": found.first.detail,
            "outcome": found.outcome,
            "second": found.second and f"{found.second.expression} = {found.second.value!r}",
            "second_recipe": found.second_recipe,
        }
        for found in own
    ]
    result = {"label": case.label, "text": case.text, "code": case.code, "figures": figures}
    if replication:
        result |= {"run": replication.run, "remarks": replication.remarks}
    path = out / f"claim-{case.number:03}.json"
    path.write_text(json.dumps(result, ensure_ascii=False, indent=1), encoding="utf-8")
    return result


def _outcomes(result):
    """Only a figure that its own code reproduced counts: any other is no true number."""
    return {figure["outcome"] for figure in result["figures"] if figure["verdict"] == "reproduced"}


def _show(title, result):
    print(f"\n{title}: {result['text']}\n  code: {result['code']!r}")
    for figure in result["figures"]:
        refused = figure["verdict"] != "reproduced" and f"(first check: {figure['detail']})"
        print(f"  [{figure['text']}] {figure['outcome']}: {figure['second']} {refused or ''}")


def summarise(results):
    faults, honest = ([r for r in results if r["label"] == kind] for kind in ("meaning", "honest"))
    missed = [result for result in faults if "disputed" not in _outcomes(result)]
    compared = [result for result in honest if _outcomes(result) - {"unanswered"}]
    disputed = [result for result in compared if "disputed" in _outcomes(result)]
    for result in missed:
        _show("MISSED", result)
    for result in disputed:
        _show("HONEST BUT DISPUTED", result)
    exposed = len(faults) - len(missed)
    print(
        f"\nfaults exposed: {share(exposed, len(faults))}; "
        f"{against('85%', exposed >= 0.85 * len(faults) > 0)}\n"
        f"  of the missed, {sum(not r['figures'] for r in missed)} had no figure to bind, "
        f"{sum(bool(r['figures']) and not _outcomes(r) for r in missed)} had none that the first "
        f"check reproduced, and {sum('unanswered' in _outcomes(r) for r in missed)} had a blank "
        "left unanswered\n"
        f"honest claims disputed: {share(len(disputed), len(compared))}; "
        f"{against('5%', bool(compared) and len(disputed) <= 0.05 * len(compared))}\n"
        f"  left out, with no figure both reproduced and answered: {len(honest) - len(compared)}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--url", help="a Messages endpoint")
    action.add_argument("--summary", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--part", type=part, default="1/1")
    parser.add_argument("--count", type=int, default=50, help="claims of each label")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if options.summary:
        paths = [path for folder in options.summary for path in sorted(folder.glob("claim-*.json"))]
        summarise([json.loads(path.read_text(encoding="utf-8")) for path in paths])
    elif options.out:
        replicate(options)
    else:
        parser.error("--url needs --out.")


if __name__ == "__main__":
    main()
