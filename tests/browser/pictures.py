"""Photograph scripted runs in JupyterLab: python -m tests.browser.pictures [FOLDER]

With no folder, the manual's two pictures are made again. With one, it gets every view, in both
themes and at a narrow width.
"""

import sys
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.lab import Notebook, button, live_part, open_lab
from tests.conftest import isolate
from tests.support.manual import examples

IMAGES = Path(__file__).parents[2] / "docs" / "images"
SETUP = f'''
%load_ext nbsubagents
import pathlib, threading
import pandas as pd
import nbsubagents as nbs
from vega_datasets import data

cars = data.cars()
%config Subagents.model = nbs.ScriptedModel({str(Path(__file__).with_name("shop.yaml"))!r})
pathlib.Path("labels.py").write_text("churned = idle_days > 90\\nactive = ~churned\\n")
weekly = {{
    "Americas": [32_400, 33_900, 32_800, 33_400, 33_100, 33_800, 32_700, 33_500],
    "Asia": [19_200, 18_400, 19_600, 18_800, 19_300, 18_700, 19_500, 18_900],
    "Europe": [30_300, 31_400, 30_500, 31_500, 23_100, 19_900, 19_400, 19_100],
}}
weeks = pd.date_range("2026-02-02", periods=8, freq="7D", name="week")
orders = pd.DataFrame(weekly, weeks).reset_index().melt("week", None, "region", "revenue")
orders["month"] = orders.week.dt.month
answered = threading.Event()

def warehouse(sql: str) -> str:
    """Query the warehouse."""
    answered.wait(300)
    return "No rows."
'''
ECONOMY = examples("README.md")[1]
TEAM = """forecast = %spawn --name forecast --extra-tools warehouse Draft the forecast for April.
%spawn @analyst --name outliers --each orders.groupby("region") --extra-tools warehouse \
Look for outliers in this region's orders."""
EDIT = "%spawn --name window Shorten the churn window in labels.py to 60 days."


def stage(notebook):
    """Each view's name and cell, as soon as it is ready to be photographed."""
    notebook.run(SETUP)
    card = notebook.run(ECONOMY)
    expect(card.locator(".nbs-prose")).to_be_visible()
    card.locator(".nbs-shown").first.click()
    yield "card", card
    team = notebook.run(TEAM)
    tree = notebook.run("%agents")
    expect(tree).to_contain_text("warehouse")
    expect(tree).to_contain_text("2 done, 1 running")
    approval = notebook.run(EDIT)
    expect(button(tree, "Allow once")).to_be_enabled()
    yield "tree", tree
    yield "approval", approval
    tree.get_by_placeholder("find one").fill("season")
    expect(live_part(tree).locator(".nbs-now")).to_be_visible()
    yield "tree-selected", tree
    yield "team", team
    notebook.run("answered.set()\n%agents stop window")
    expect(tree.locator(".jupyter-widgets")).to_have_count(0)
    yield "tree-finished", tree
    yield "stopped", approval
    notebook.close()
    notebook.distrust()
    notebook.open()
    yield "untrusted-card", card
    yield "untrusted-tree", tree


def photograph(cell, path):
    cell.page.mouse.move(0, 0)
    cell.locator(".nbsubagents").first.screenshot(path=path)


def photograph_every_way(notebook, cell, stem):
    for theme, width in [("Dark", 1200), ("Light", 520), ("Light", 1200)]:
        notebook.set_theme(theme)
        notebook.page.set_viewport_size({"width": width, "height": 1600})
        photograph(cell, f"{stem}-{theme.lower()}-{width}.png")


def main(folder=None):
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        isolate(patch, Path(scratch))
        with open_lab(Path(scratch), device_scale_factor=1 if folder else 2) as lab:
            notebook = Notebook(*lab, "shop")
            for name, cell in stage(notebook):
                if folder:
                    photograph_every_way(notebook, cell, Path(folder, name))
                elif name in ("card", "tree"):
                    photograph(cell, IMAGES / f"{name}.png")
            notebook.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
