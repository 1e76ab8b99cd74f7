"""python -m nbsubagents lessons|assignment [FOLDER]"""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CLUTTER = {"__pycache__", ".ipynb_checkpoints", ".nbsubagents"}


def copy_lessons(folder: Path) -> None:
    # The assignment's source has its solutions in it.
    names = _copy(_course(), folder, _CLUTTER | {"assignment"})
    first = next(name for name in names if name.suffix == ".ipynb")
    print(f"The lessons are in {folder}.")
    print("They need: pip install jupyterlab matplotlib pandas")
    print(f"Open the first with: jupyter lab {shlex.quote(str(folder / first))}")


def copy_assignment(folder: Path) -> None:
    _copy(_course() / "assignment", folder, _CLUTTER)
    print(f"The assignment, with its solutions, is in {folder / 'source' / 'club'}.")
    print("It needs: pip install nbgrader pandas")
    print(f"To make the students' copy, run this in {folder}: nbgrader generate_assignment club")


def _course() -> Path:
    packaged = _PACKAGE / "lessons"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "notebooks"  # in a checkout


def _copy(source: Path, folder: Path, skipped: set[str]) -> list[Path]:
    """A file that is already there may hold someone's work, so it is never replaced."""
    names = [path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file()]
    names = [name for name in names if not skipped & set(name.parts)]
    missing = [name for name in names if not (folder / name).exists()]
    for name in missing:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    if len(missing) < len(names):
        print(
            f"Added {len(missing)} of {len(names)} files. The rest were there, and are untouched."
        )
    return names


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m nbsubagents")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, copy, what in (
        ("lessons", copy_lessons, "the course"),
        ("assignment", copy_assignment, "a worked assignment for nbgrader"),
    ):
        command = commands.add_parser(name, help=f"copy {what} into a folder")
        command.set_defaults(name=name, copy=copy)
        command.add_argument(
            "folder",
            nargs="?",
            type=Path,
            default=f"nbsubagents-{name}",
            help="default: %(default)s. Files that are already there are kept",
        )
    arguments = parser.parse_args()
    folder = arguments.folder.expanduser()
    try:
        arguments.copy(folder)
    except OSError as error:
        sys.exit(f"The {arguments.name} cannot be copied to {folder}: {error.strerror}.")


if __name__ == "__main__":
    main()
