"""A JupyterLab server on loopback, and a notebook in it as Chromium shows it."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

# Without these, Chromium tries to reach its maker's servers.
CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
SERVER_FLAGS = [
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "doNotDisturbMode": True},
}
# Seconds. A passing test never waits this long.
PATIENCE = int(os.environ.get("BROWSER_PATIENCE", "60"))
CURRENT = "jupyterapp.shell.currentWidget"


def find_chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "These tests need Chromium on the PATH."
    return path


def button(cell, name):
    return cell.get_by_role("button", name=name, exact=True)


def live_part(cell):
    """A cell's widget, apart from the hidden still that has the same words."""
    return cell.locator(".nbs-live")


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result


@contextmanager
def open_lab(folder, **page_options):
    """A page showing JupyterLab, which serves `folder`/notebooks."""
    root, runtime = folder / "notebooks", folder / "runtime"
    root.mkdir()
    for plugin, settings in SETTINGS.items():
        path = folder / ".jupyter/lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(settings))
    token = secrets.token_hex()
    environment = {"HOME": str(folder), "JUPYTER_RUNTIME_DIR": str(runtime), "JUPYTER_TOKEN": token}
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS],
            cwd=root,
            env=os.environ | environment,
            stdout=log,
            stderr=log,
        )
    try:
        # The page that opens the server is written after the file that describes it.
        until(lambda: list(runtime.glob("jpserver-*-open.html")))
        port = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["port"]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=find_chromium(), args=CHROMIUM_FLAGS
            )
            page = browser.new_page(**{"viewport": {"width": 1200, "height": 1600}} | page_options)
            page.set_default_timeout(PATIENCE * 1000)
            expect.set_options(timeout=PATIENCE * 1000)
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(f"http://127.0.0.1:{port}/lab?token={token}")
            await_start(page)
            yield page, root
            browser.close()
    finally:
        server.terminate()
        server.wait()


def await_start(page):
    page.wait_for_function("window.jupyterapp")
    page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")


class Notebook:
    def __init__(self, page, root, name):
        self.page = page
        self.path = root / name / "notebook.ipynb"
        self._name = f"{name}/notebook.ipynb"
        self.path.parent.mkdir()
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        empty = {"cells": [], "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}
        self.path.write_text(json.dumps(empty))
        self.open()

    def command(self, name, **arguments):
        script = "([name, args]) => jupyterapp.commands.execute(name, args).then(() => {})"
        self.page.evaluate(script, [name, arguments])

    def open(self):
        self.command("docmanager:open", path=self._name)
        self.await_idle()

    def await_idle(self):
        self.page.wait_for_function(f"{CURRENT}?.sessionContext?.kernelDisplayStatus == 'idle'")

    def start(self, source):
        """Add a cell and run it, without waiting for it."""
        index = self.page.evaluate(
            f"""source => {{
                const notebook = {CURRENT}.content;
                const index = notebook.widgets.length;
                const metadata = {{trusted: true}};
                notebook.model.sharedModel.addCell({{cell_type: "code", source, metadata}});
                notebook.activeCellIndex = index;
                jupyterapp.commands.execute("notebook:run-cell");
                return index;
            }}""",
            source,
        )
        return self.cell(index)

    def run(self, source):
        cell = self.start(source)
        self.await_end(cell)
        return cell

    def await_end(self, cell):
        expect(cell.locator("..").locator(".jp-InputPrompt")).to_contain_text(re.compile(r"\d"))

    def cell(self, index):
        """A cell's outputs."""
        cell = self.page.locator(f".jp-Cell[data-windowed-list-index='{index}']")
        return cell.locator(".jp-Cell-outputWrapper")

    def save(self):
        self.page.evaluate(f"{CURRENT}.context.save()")
        return json.loads(self.path.read_text(encoding="utf-8"))

    def close(self):
        """Save, end the kernel and close the tab."""
        self.save()
        self.page.evaluate(f"{CURRENT}.sessionContext.shutdown()")
        self.page.evaluate(f"{CURRENT}.dispose()")

    def leave(self):
        """Close the tab without saving. The kernel goes on."""
        self.page.evaluate(f"{CURRENT}.dispose()")

    def restart_kernel(self):
        self.page.evaluate(f"{CURRENT}.sessionContext.restartKernel()")
        self.await_idle()

    def distrust(self):
        """Change the closed file, which voids its signature: it is now like a stranger's."""
        saved = json.loads(self.path.read_text(encoding="utf-8"))
        saved["metadata"]["title"] = "From a stranger"
        self.path.write_text(json.dumps(saved))

    def reload_page(self):
        self.page.reload()
        await_start(self.page)
        self.open()

    def set_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
