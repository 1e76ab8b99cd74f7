"""What a run displayed, and which files it left, as its journal has them."""

from nbsubagents.journal.state import Call, RunState
from nbsubagents.schema.outputs import OutputFile, Shown


def shown_by(call: Call) -> list[Shown]:
    """What one call displayed, each thing with its picture among its data."""
    if call.tool != "Python" or call.result is None:
        return []
    images = [block["source"] for block in call.result.content if block["type"] == "image"]
    listed = call.result.effects.shown if call.result.effects else None
    # The first release kept pictures alone.
    listed = listed or [Shown(kind="chart", picture=place) for place in range(len(images))]

    def whole(shown: Shown) -> Shown:
        if shown.picture is None or not 0 <= shown.picture < len(images):
            return shown
        image = images[shown.picture]
        return shown.model_copy(update={"data": {**shown.data, image["media_type"]: image["data"]}})

    return list(map(whole, listed))


def displayed(state: RunState) -> list[Shown]:
    return [shown for call in list(state.calls.values()) for shown in shown_by(call)]


def own_files(state: RunState) -> dict[str, OutputFile]:
    """The files that were last stored or refused, without those of the run's children."""
    results = [call.result for call in list(state.calls.values()) if call.result]
    files = {
        file.name: file
        for result in sorted(results, key=lambda result: result.at)
        for file in (result.effects and result.effects.files) or ()
    }
    return {name: file for name, file in sorted(files.items()) if file.blob or file.refusal}


def tree_files(state: RunState) -> dict[str, OutputFile]:
    """A child's files are in a folder that is named by its id."""
    return {
        name if run is state else f"{run.id}/{name}": file
        for run in state.tree()
        for name, file in own_files(run).items()
    }


def stored_files(state: RunState) -> dict[str, OutputFile]:
    return {name: file for name, file in tree_files(state).items() if file.blob}
