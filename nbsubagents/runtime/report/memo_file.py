"""Puts a memo on disk, without harm to any other file."""

import os
from pathlib import Path

from nbsubagents.files.rewrite import write_atomically
from nbsubagents.journal.state import RunState
from nbsubagents.schema.errors import InputError
from nbsubagents.schema.report import Recheck
from nbsubagents.views.memo import is_untouched_memo, memo_html

_LARGER_THAN_ANY_MEMO = 500_000_000


def write_memo(
    path: str | os.PathLike[str],
    state: RunState,
    recheck: Recheck | None,
    earlier: bool,
    title: str | None,
) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f'`to_html` needs the path of a file, such as "memo.html"; got {path!r}.')
    target = Path(path).expanduser()
    try:
        if os.path.lexists(target) and not _is_our_own(target):
            raise InputError(
                f"{target} exists and is not a memo, or has been edited since. Choose another name."
            )
        write_atomically(target.resolve(), memo_html(state, recheck, earlier, title))
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror}.") from None
    return target


def _is_our_own(path: Path) -> bool:
    could_be = path.is_file() and path.stat().st_size < _LARGER_THAN_ANY_MEMO
    return could_be and is_untouched_memo(path.read_bytes())
