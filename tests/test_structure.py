"""What keeps the package easy to find one's way in, beyond what ruff and import-linter hold."""

import re
from collections import defaultdict
from pathlib import Path

import nbsubagents

PACKAGE = Path(nbsubagents.__file__).parent


def test_no_class_name_means_two_things():
    homes = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for name in re.findall(r"^class (\w+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            homes[name].append(path.relative_to(PACKAGE).as_posix())
    assert "Launch" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
