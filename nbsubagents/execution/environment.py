"""What agent code gets of the kernel's surroundings: a few variables, and its Python."""

import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path

CHILD = Path(__file__).resolve().with_name("child")  # the code that workers run
OUTPUTS = "nbsubagents-outputs"  # the folder for files that are kept, inside the scratch folder

# An allow-list, because a credential can go by any name.
_PASSED_ON = frozenset(
    {
        *("PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "TZ"),
        *("LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_NUMERIC", "LC_TIME"),
        *("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE"),
        *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
        *("JAVA_HOME", "R_HOME", "GDAL_DATA", "PROJ_DATA", "PROJ_LIB", "CUDA_VISIBLE_DEVICES"),
        *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"),
        *("SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "USERPROFILE", "APPDATA", "LOCALAPPDATA"),
    }
)
_FIXED = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "MPLBACKEND": "Agg",
    "NO_COLOR": "1",
    "OMP_WAIT_POLICY": "PASSIVE",  # or fits that share cores spin while they wait for one another
    "PAGER": "cat",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",  # a claim sees sets in the order that the agent saw
    "PYTHONIOENCODING": "utf-8",
    "PYTHONUNBUFFERED": "1",
    "TERM": "dumb",
}


def variables(scratch: Path) -> dict[str, str]:
    passed = {name: value for name, value in os.environ.items() if name in _PASSED_ON}
    path = os.pathsep.join([os.path.dirname(sys.executable), passed.get("PATH", os.defpath)])
    temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))
    temporary["OUTPUT_DIR"] = str(scratch / OUTPUTS)
    return {**passed, **_FIXED, **temporary, "PATH": path, "PYTHONUSERBASE": site.getuserbase()}


def import_path() -> list[str]:
    """The kernel's import path, for a worker. A relative entry starts from the agent's folder."""
    entries = [entry for entry in sys.path if isinstance(entry, str)]
    return list(dict.fromkeys([*entries, *map(os.path.abspath, entries)]))


def installation() -> list[Path]:
    """The folders of the interpreter and of installed packages."""
    folders = []
    for prefix in map(Path, {sys.prefix, sys.exec_prefix, sys.base_prefix, sys.base_exec_prefix}):
        if Path.home().is_relative_to(prefix) or prefix == Path(site.getuserbase()):
            folders += [prefix / name for name in ("bin", "lib", "lib64", "pyvenv.cfg")]
        else:
            folders.append(prefix)
    return sorted({*folders, *_site_folders()})


def source_packages() -> list[Path]:
    """Code that lies elsewhere: editable installs, and whatever else the kernel has imported.

    Only the packages count, not the folders around them, which may be anything up to the home.
    """
    installed = tuple(os.path.join(folder, "") for folder in installation())
    found = {*_editable_packages(), *_imported_packages()}
    elsewhere = (Path(path) for path in found if not path.startswith(installed))
    return sorted(p for p in elsewhere if p.is_absolute() and not Path.home().is_relative_to(p))


def _site_folders() -> list[Path]:
    return [Path(p) for p in import_path() if p.endswith(("site-packages", "dist-packages"))]


def _imported_packages() -> Iterator[str]:
    for name, module in list(sys.modules.items()):
        if "." in name or name in ("__main__", "__mp_main__"):
            continue
        try:  # not `getattr`, which would wake a lazy module
            attributes = object.__getattribute__(module, "__dict__")
        except AttributeError:
            continue
        if name.startswith("__editable__"):  # setuptools' finder for an editable install
            for target in attributes.get("MAPPING", {}).values():
                yield from (target, f"{target}.py")
        locations = attributes.get("__path__") or [attributes.get("__file__")]
        yield from (location for location in locations if isinstance(location, str))


def _editable_packages() -> Iterator[str]:
    on_path = set(import_path())
    for listing in (file for folder in _site_folders() for file in folder.glob("*.pth")):
        for folder in map(Path, on_path & set(os.fsdecode(listing.read_bytes()).splitlines())):
            if folder.is_absolute() and not Path.home().is_relative_to(folder):
                yield from map(str, folder.glob("*.py"))
                yield from (str(marker.parent) for marker in folder.glob("*/__init__.py"))
