"""From the arguments of `spawn`, `spawn_each` and `preview` to what they return."""

from collections.abc import Iterable

from nbsubagents.briefing.profile import profile
from nbsubagents.runtime import start as launcher
from nbsubagents.runtime.api.batch import Batch, keyed_items
from nbsubagents.runtime.api.preview import Preview, build_preview
from nbsubagents.runtime.api.run import Run, handle
from nbsubagents.runtime.base.resources import Services
from nbsubagents.schema.brief import Options, check_share, make_brief


def spawn(services: Services, brief: str, agent: object, options: Options) -> Run:
    checked, shared = make_brief(brief, agent, options), check_share(options.get("share"))
    run = handle(launcher.launch_one(services, checked, shared), services)
    services.list_launch(run)
    return run


def spawn_each(
    services: Services, brief: str, items: Iterable[object], agent: object, options: Options
) -> Batch:
    checked, shared = make_brief(brief, agent, options), check_share(options.get("share"))
    pairs = keyed_items(items)
    jobs = launcher.launch_each(services, checked, shared, pairs)
    runs = [handle(job, services) for job in jobs]
    batch = Batch(runs, [key for key, _ in pairs], checked.name, checked.label)
    services.list_launch(batch, jobs)
    return batch


def preview(
    services: Services, brief: str, items: Iterable[object] | None, agent: object, options: Options
) -> Preview:
    checked, shared = make_brief(brief, agent, options), check_share(options.get("share"))
    if items is not None:
        key, item = keyed_items(items)[0]
        shared |= {"key": key, "item": item}
    assignment = launcher.prepare(services, checked, shared)
    assignment.item = None if items is None else launcher.item_label(shared["key"])
    assignment.held.profiles = {name: profile(name, value) for name, value in shared.items()}
    return build_preview(assignment)
