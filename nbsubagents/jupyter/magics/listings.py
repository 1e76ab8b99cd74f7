"""What `%agents types`, `%agents doctor` and `%%define_agent` show."""

import platform
from collections import Counter
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from IPython.display import publish_display_data

from nbsubagents.definitions.definition import AgentDefinition, resolve_tools
from nbsubagents.execution.capacity import default_max_workers
from nbsubagents.execution.sandbox import sandbox_status
from nbsubagents.jupyter.magics.live_check import check_endpoint
from nbsubagents.models import credentials
from nbsubagents.models.endpoint import Endpoint
from nbsubagents.runtime.api.subagents import Subagents
from nbsubagents.runtime.spec.model_choice import ModelChooser
from nbsubagents.runtime.spec.project import Project
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.text import one_line
from nbsubagents.views.listings.tables import table_bundle
from nbsubagents.views.render import Bundle
from nbsubagents.views.text import words

_PACKAGES = ("nbsubagents", "anthropic", "ipython", "ipykernel", "ipywidgets", "pandas", "mcp")
# Some published agent files put pages of worked examples there.
_LONGEST_DESCRIPTION = 1000


def show(bundle: Bundle) -> None:
    publish_display_data(bundle, metadata={"nbsubagents": {}})


def say(text: str) -> None:
    show({"text/plain": text})


def types_bundle(agents: Subagents) -> Bundle:
    project = Project(agents.runs.resources)
    listing = project.listing
    counts = Counter(started.agent for started in project.store.headers())
    rows, notes = [], list(listing.problems)
    try:
        default = project.definition(agents.default_agent)
    except InputError as error:
        default = None
        notes.append(f"The setting `default_agent` cannot be used. {error}")
    for name, definition in sorted(listing.types.items(), key=lambda pair: pair[0].casefold()):
        source = _source(definition, project.root)
        if shadowed := listing.shadowed.get(name):
            source += f"; shadows {', '.join(_source(other, project.root) for other in shadowed)}"
        if name != definition.name:
            rows.append([name, f"An alias of {definition.name}.", source, "", ""])
            continue
        about = one_line(definition.description, _LONGEST_DESCRIPTION)
        title = f"{name} (default)" if definition == default else name
        rows.append([title, about, source, _tools(definition), str(counts[name] or "never")])
        notes += [f"{name}: {warning}" for warning in definition.warnings]
    columns = ["Type", "For", "Source", "Tools", "Runs"]
    return table_bundle("Agent types", columns, rows, notes, figures_from=4)


def defined_bundle(definition: AgentDefinition, place: str, agents: Subagents) -> Bundle:
    notes = list(definition.warnings)
    if (winner := agents.types.get(definition.name)) and winner.scope == "managed":
        notes.append("A managed definition has this name, and is the one that will run.")
    row = [_tools(definition), definition.model or "as the setting"]
    return table_bundle(f"Defined {definition.name} {place}", ["Tools", "Model"], [row], notes)


def _source(definition: AgentDefinition, root: Path) -> str:
    path = Path(definition.source)
    if definition.scope in ("built-in", "kernel"):
        return definition.scope
    for folder, prefix in ((root, ""), (Path.home(), "~/")):
        if path.is_relative_to(folder):
            return f"{definition.scope}: {prefix}{path.relative_to(folder).as_posix()}"
    return f"{definition.scope}: {path}"


def _tools(definition: AgentDefinition) -> str:
    try:
        names = resolve_tools(definition).names
    except InputError:
        return "none of those it lists, so it cannot be launched"
    mcp = [name for name in definition.tools or ["MCP tools"] if name.lower().startswith("mcp")]
    return ", ".join([*names, *mcp, "Claim"])


def doctor_bundle(agents: Subagents) -> Bundle:
    sandbox = sandbox_status()
    chooser = ModelChooser(agents.runs.resources, can_ask=False)
    endpoint = chooser.endpoint_of(agents.model)
    is_listed = endpoint != chooser.default_endpoint()
    versions = [f"Python {platform.python_version()}"]
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    rows = [
        [
            "Sandbox",
            f"Yes: Python and Bash run in it without asking. {sandbox.detail}"
            if sandbox.available
            else f"None: Python and Bash ask first. {sandbox.detail}",
        ],
        ["Credentials", _credentials_for(endpoint, is_listed=is_listed)],
        ["Endpoint", repr(endpoint) if endpoint else "None: this model works on this machine."],
        ["Model", str(agents.model)],
        ["Project", str(agents.root)],
        ["Workers at once", str(agents.max_workers or default_max_workers())],
        ["Versions", ", ".join(versions)],
    ]
    try:
        project = Project(agents.runs.resources)
        notes = project.listing.problems + [f"Not trusted: {it}" for it in project.trust.pending()]
        keys = project.restrictions.keys
        notes += [*keys.refusals, *keys.routes, *keys.warnings, *keys.not_followed]
    except InputError as error:
        notes = [str(error)]
    return table_bundle("nbsubagents", ["Check", "Finding"], rows, notes)


def _credentials_for(endpoint: Endpoint | None, *, is_listed: bool) -> str:
    origin = credentials.origin()
    if endpoint is None:
        others = f" For other models, present from {origin}." if origin else ""
        return f"This model needs none.{others}"
    if endpoint.client:
        return "Those of your own client."
    if is_listed and endpoint.is_own:
        has_key = endpoint.api_key != "none"
        return "Present, from `endpoints`" if has_key else "None in its entry of `endpoints`."
    if origin:
        return f"Present, from {origin}"
    if endpoint.is_own:
        return "None. If this endpoint needs a key, `%agents login` takes one."
    return credentials.NO_CREDENTIALS


def live_bundle(agents: Subagents) -> Bundle:
    check = check_endpoint(agents)
    rows = [[name, *finding] for name, finding in check.findings.items()]
    rows.append(["Cost", words.cost(check.usage), f"{check.usage.total_tokens:,} tokens."])
    return table_bundle("Live check", ["Check", "Result", "Detail"], rows, check.notes)
