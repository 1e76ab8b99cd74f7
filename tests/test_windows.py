"""What can be learnt about Windows by imitating it. There, the same tests meet the real thing."""

import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]

# Windows' selector loop is asyncio's base selector loop, which starts no subprocess. The loop that
# does start them here stands in for the proactor loop.
UNDER_THE_SELECTOR_POLICY = """
import asyncio, sys
from nbsubagents.runtime.base import background

class SelectorPolicy(asyncio.DefaultEventLoopPolicy):
    _loop_factory = asyncio.selector_events.BaseSelectorEventLoop

if sys.platform == "win32":
    SelectorPolicy = asyncio.WindowsSelectorEventLoopPolicy
else:
    asyncio.ProactorEventLoop = asyncio.SelectorEventLoop
asyncio.set_event_loop_policy(SelectorPolicy())

async def exit_status():
    return await (await asyncio.create_subprocess_exec(sys.executable, "-c", "exit(7)")).wait()

try:
    asyncio.run(exit_status())
except NotImplementedError:
    print("refused")
print(background.submit(exit_status()).result())
print(type(asyncio.get_event_loop_policy()) is SelectorPolicy)
"""
# Other packages know which platform they are on, so they are imported before anything is taken.
WITHOUT_POSIX = """
import importlib, pkgutil, sys
import nbsubagents
from tests.support.platforms import MISSING_MODULES, MISSING_NAMES

found = [module.name for module in pkgutil.walk_packages(nbsubagents.__path__, "nbsubagents.")]
# The scripts in `child` are programs of their own, which the package starts and never imports.
names = [name for name in found if ".child." not in name and not name.endswith("__main__")]
for name in names:
    importlib.import_module(name)
for name in [name for name in sys.modules if name.startswith("nbsubagents")]:
    del sys.modules[name]
sys.modules.update(dict.fromkeys(MISSING_MODULES))
for module, missing in MISSING_NAMES.items():
    for name in missing:
        vars(module).pop(name, None)
for name in names:
    importlib.import_module(name)
print(len(names))
"""


def printed_by(script):
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=CHECKOUT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_subprocesses_start_under_the_selector_policy_which_is_left_in_place():
    assert printed_by(UNDER_THE_SELECTOR_POLICY) == ["refused", "7", "True"]


def test_every_module_imports_without_posix():
    [count] = printed_by(WITHOUT_POSIX)
    assert int(count) > 100
