import re

import pytest

from tests.browser.lab import Notebook, open_lab
from tests.jupyter.scripts import SETUP

SERVED = "%load_ext nbsubagents\nimport os, time\nimport nbsubagents as nbs"


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab")) as opened:
        yield opened


@pytest.fixture
def notebook(lab, request):
    notebook = Notebook(*lab, request.node.name[:60])
    notebook.run(SETUP)
    yield notebook
    notebook.close()


@pytest.fixture
def served(lab, api, request):
    """A notebook whose agents get their replies from the loopback server."""
    notebook = Notebook(*lab, re.sub(r"\W", "_", request.node.name)[:60])
    notebook.run(f"{SERVED}\n%config Subagents.base_url = {api.url!r}")
    yield notebook
    notebook.close()
