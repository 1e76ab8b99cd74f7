"""What checking costs, and how often a report passes first time, with a model at any endpoint.

    python -m tests.benchmarks.checking --url URL --set tuning --mode checked --out DIR
    python -m tests.benchmarks.checking --summary DIR [DIR ...]
    python -m tests.benchmarks.checking --altered DIR [DIR ...]

Each question's result is saved as soon as it ends. Parts and modes may share a folder.
"""

import argparse
import json
import time
from pathlib import Path

from tests.benchmarks.altered_figures import count_altered
from tests.benchmarks.checking_modes import MODES, confirm_unchecked
from tests.benchmarks.patient import against, patient_agents, share
from tests.benchmarks.question_sets import SETS, launch_options, part, questions


def ask(options):
    asked = questions(options.set)[options.part]
    asked = [question for question in asked if not options.only or question["id"] in options.only]
    out, results = options.out.resolve(), []
    with MODES[options.mode]() as checks, patient_agents(options.url, out, options.workers) as nbs:
        nbs.preview("A patch that no longer applies raises here, before any launch.", "analyst")
        live = {q["id"]: nbs.spawn(q["ask"], "analyst", **launch_options(q)) for q in asked}
        print(f"Launched {len(live)} questions, {options.mode}.", flush=True)
        while live:
            time.sleep(0.2)
            for name in [name for name, run in live.items() if run.report is not None]:
                run = live.pop(name)
                if options.mode == "unchecked":
                    confirm_unchecked(run.events)
                result = {"id": name, "set": options.set, "mode": options.mode}
                result |= measured(run) | {"checks": checks[run.id]}
                path = out / f"{options.mode}-{options.set}-{name}.json"
                path.write_text(json.dumps(result, ensure_ascii=False, indent=1), encoding="utf-8")
                print(*described(result), sep="\n", flush=True)
                results.append(result)
    summarise(results)


def measured(run):
    events = run.events
    replies = [event for event in events if event["type"] == "replied"]
    complaints = [e for e in events if e["type"] == "told" and e["origin"] == "checker"]
    return {
        "run": run.id,
        "status": run.status,
        "error": run.error,
        "turns": len(replies),
        "characters": sum(len(_written(block)) for reply in replies for block in reply["content"]),
        "sent_back": ["\n".join(map(_written, event["content"])) for event in complaints],
        "ok": run.report.ok,
        "text": run.report.text,
    }


def _written(block):
    if block["type"] == "tool_use":
        return json.dumps(block["input"], ensure_ascii=False)
    return block.get("text", "")


def _first_claims(result):
    return result["checks"][0]["findings"]["claims"] if result["checks"] else []


def _first_unchecked(result):
    return result["checks"][0]["findings"]["unchecked"] if result["checks"] else []


def _statements(results):
    """How many statements the first recipes kept, and how many the agents had run."""
    proved = [check for result in results for check in result["checks"][:1] if check["proof"]]
    kept = sum(len(check["proof"]["recipe"]["steps"]) for check in proved)
    return kept, sum(check["statements"] for check in proved)


def described(result):
    yield (
        f"\n{result['id']}: {result['error'] or result['status']}, {result['turns']} turns, "
        f"{result['characters']:,} characters, sent back {len(result['sent_back'])} times"
    )
    for claim in _first_claims(result):
        for figure in claim["figures"]:
            text = "a table" if "\n" in figure["text"] else figure["text"]
            reason = figure["detail"]
            yield f"  {figure['verdict']}: [{text}] = {figure['expression']}  {reason}".rstrip()
        yield from (f"  caution: {caution}" for caution in claim["cautions"])
    yield from (f"  unchecked: {i['text']}  {i['reason']}" for i in _first_unchecked(result))
    if result["checks"]:
        yield f"  statements kept by the recipe: {share(*_statements([result]))}"
    for why in result["sent_back"][:1]:
        yield from (f"  > {line}" for line in why.splitlines() if line)


def summarise(results):
    done = {mode: {} for mode in MODES}
    for result in results:
        if result["status"] == "done":
            done[result["mode"]][result["set"], result["id"]] = result
        else:
            print(f"LEFT OUT: {result['id']}, {result['mode']}, ended {result['status']}.")
    print()
    for mode, runs in done.items():
        turns, characters = (sum(r[key] for r in runs.values()) for key in ("turns", "characters"))
        print(f"{mode}: {len(runs)} questions, {turns} turns, {characters:,} characters")
    if both := done["checked"].keys() & done["unchecked"].keys():
        for key in ("turns", "characters"):
            ours, plain = (sum(done[mode][name][key] for name in both) for mode in MODES)
            print(
                f"{key}, over the {len(both)} questions answered in both modes: {ours:,} against "
                f"{plain:,}, {ours / plain:.2f}x; {against('1.10x', ours <= 1.1 * plain)}"
            )
    if done["checked"]:
        _summarise_first_reports(list(done["checked"].values()))


def _summarise_first_reports(results):
    claims = [claim for result in results for claim in _first_claims(result)]
    verdicts = [figure["verdict"] for claim in claims for figure in claim["figures"]]
    held, stood = verdicts.count("reproduced"), sum(not r["sent_back"] for r in results)
    print(
        f"bound figures reproduced first time: {share(held, len(verdicts))}; "
        f"{against('99%', held >= 0.99 * len(verdicts) > 0)}, if every refused one was true"
    )
    print(
        f"reports that stood first time: {share(stood, len(results))}; "
        f"{against('90%', stood >= 0.9 * len(results))}"
    )
    cautioned = sum(bool(claim["cautions"]) for claim in claims)
    print(
        f"claims with a caution: {share(cautioned, len(claims))}; "
        f"{against('2%', cautioned <= 0.02 * len(claims))}, if none was deserved"
    )
    print(f"unchecked figures in first reports: {sum(len(_first_unchecked(r)) for r in results)}")
    print(f"reports ok in the end: {share(sum(r['ok'] for r in results), len(results))}")
    print(f"statements kept by the recipes: {share(*_statements(results))}")


def saved(folders):
    paths = [path for folder in folders for path in sorted(folder.glob("*checked-*.json"))]
    if not paths:
        raise SystemExit("These folders hold no results.")
    if len({path.name for path in paths}) < len(paths):
        raise SystemExit("These folders answer a question twice in one mode. Name only one run.")
    return [json.loads(path.read_text(encoding="utf-8")) for path in paths]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--url", help="a Messages endpoint")
    action.add_argument("--summary", nargs="+", type=Path, metavar="DIR")
    action.add_argument("--altered", nargs="+", type=Path, metavar="DIR")
    parser.add_argument("--set", choices=SETS, default="tuning")
    parser.add_argument("--mode", choices=MODES, default="checked")
    parser.add_argument("--part", type=part, default="1/1")
    parser.add_argument("--only", nargs="+", metavar="ID", help="just these questions")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    if options.summary:
        summarise(saved(options.summary))
    elif options.altered:
        count_altered(saved(options.altered))
    elif options.out:
        ask(options)
    else:
        parser.error("--url needs --out.")


if __name__ == "__main__":
    main()
