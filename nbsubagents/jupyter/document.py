"""Which notebook a kernel is running. Jupyter's protocol does not say, so front ends differ."""

import os
from pathlib import Path
from typing import Any


def open_notebook(shell: Any, *, headless: bool) -> Path | str | None:
    if headless and (executed := _given_to_parent()):
        return executed
    # VS Code sets the first. Jupyter Server sets the last, which ipykernel copies to the second.
    named = map(shell.user_ns.get, ("__vsc_ipynb_file__", "__session__"))
    for path in (*named, os.environ.get("JPY_SESSION_NAME")):
        if isinstance(path, str) and path.endswith(".ipynb"):
            return Path(path) if os.path.isabs(path) else Path(shell.starting_dir, Path(path).name)
    colab_id = os.environ.get("COLAB_NOTEBOOK_ID")
    return f"Colab {colab_id}" if colab_id else None


def _given_to_parent() -> Path | None:
    """The notebook on the command line of `jupyter execute` or nbconvert, if it names just one."""
    import psutil

    try:
        parent = psutil.Process(os.getppid())
        words, folder = parent.cmdline(), parent.cwd()
    except psutil.Error:
        return None
    inputs = [
        Path(folder, word)
        for before, word in zip(["", *words], words, strict=False)
        if word.endswith(".ipynb") and not word.startswith("-") and before != "--output"
    ]
    return inputs[0] if len(inputs) == 1 else None
