"""Grep and Glob, with a record from which replay can tell whether they would find the same."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from threading import Event

from pydantic import BaseModel, ValidationError

from nbsubagents.files import notebooks
from nbsubagents.files.documents import (
    MissingError,
    UnreadableError,
    is_notebook,
    lines_of,
    open_text,
)
from nbsubagents.files.matching import GaveUpError, Hit, Matcher
from nbsubagents.files.queries import GlobQuery, GrepQuery, path_matcher
from nbsubagents.files.scope import Scope
from nbsubagents.files.walk import CACHE, DENIED, File, Walk
from nbsubagents.schema.base import Json
from nbsubagents.schema.effects import Search
from nbsubagents.schema.errors import ToolError
from nbsubagents.schema.text import digest, encodable, plural

MAX_GLOB_FILES = 100
MAX_ENTRIES = 2000
MAX_CONTEXT = 100
MAX_CHARS = 30_000
LINE_WIDTH = 500


@dataclass(frozen=True)
class Found:
    text: str
    record: Search
    matches: int  # files, or in Grep's content and count modes lines (with -o, matches)
    files_searched: int
    skipped: list[str]  # each as "path (reason)"


def glob(scope: Scope, query: Json, stop: Event | None = None) -> Found:
    asked = GlobQuery.model_validate(query)
    base, pattern = asked.split(scope)
    depth = None if "**" in pattern else pattern.count("/")
    walk = Walk(scope, base, path_matcher([pattern]), stop or Event(), max_depth=depth)
    paths = [file.path for file in walk.files()] if os.path.isdir(base) else []
    lines = [scope.show(path) for path in paths[:MAX_GLOB_FILES]] or ["No files found."]
    if len(paths) > MAX_GLOB_FILES:
        lines.append(f"[{MAX_GLOB_FILES} of {len(paths):,} files. Narrow the pattern or path.]")
    record = Search(
        tool="Glob",
        query=_portable(asked, scope, base) | {"pattern": pattern},
        digest=digest([scope.key(path) for path in paths]),
    )
    return _found(walk, lines, record, len(paths), len(paths))


def grep(scope: Scope, query: Json, stop: Event | None = None) -> Found:
    asked = GrepQuery.model_validate(query)
    base = scope.resolve(asked.path or ".")
    walk = Walk(scope, base, asked.file_filter(scope.key(base)), stop or Event(), gitignore=True)
    if not os.path.exists(base):
        raise MissingError(base)
    search = _Grep(asked, walk)
    for file in walk.files():
        search.scan(file)
    record = Search(
        tool="Grep",
        query=_portable(asked, scope, base),
        digest=search.digest(),
        shown={encodable(key): sorted(numbers) for key, numbers in search.shown.items()},
    )
    return _found(walk, search.lines(), record, search.matches, search.files_searched)


def repeat(scope: Scope, search: Search) -> str:
    """Run a stored search again, and return the digest of what it finds now.

    If the search can no longer be made, the result equals no real digest.
    """
    try:
        query = search.query | {"path": str(scope.root / search.query.get("path", "."))}
        return (grep if search.tool == "Grep" else glob)(scope, query).record.digest
    except (ToolError, ValidationError, TypeError):
        return ""


@dataclass
class _Grep:
    """Counts every match, and keeps only the page of entries that was asked for."""

    query: GrepQuery
    walk: Walk
    matches: int = 0
    files_searched: int = 0
    entries: int = 0  # matches in content mode, else files with one
    entries_shown: int = 0
    rows: list[tuple[File | None, str]] = field(default_factory=list)
    size: int = 0
    shown: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))

    def __post_init__(self) -> None:
        query = self.query
        self.first = query.offset or 0
        self.end = self.first + min(query.head_limit or MAX_ENTRIES, MAX_ENTRIES)
        self.before, self.after = (min(margin, MAX_CONTEXT) for margin in query.margins())
        self.matcher = Matcher(
            query.pattern,
            ignore_case=bool(query.ignore_case),
            multiline=bool(query.multiline),
            every=bool(query.only_matching),
        )

    def scan(self, file: File) -> None:
        earlier = self.matches
        page: list[tuple[int, str]] = []
        try:
            self._collect(file, page)
            self.files_searched += 1
        except UnreadableError as error:
            self.walk.skipped[file.path] = error.reason
        except GaveUpError as error:
            self.walk.skipped[file.path] = str(error)
        count = self.matches - earlier
        if page:
            self._add_lines(file, page)
        elif count and self.query.output_mode != "content" and self._next_is_on_page():
            self._add(file, f":{count}" if self.query.output_mode == "count" else "")
            self.entries_shown += 1

    def _collect(self, file: File, page: list[tuple[int, str]]) -> None:
        notebook, content = is_notebook(file.real), self.query.output_mode == "content"
        errors = "replace" if self.query.pattern.isascii() else "strict"
        with open_text(file.real, errors) as text:
            try:
                for hit in self.matcher.hits(text, self.walk.expired):
                    if notebook and notebooks.MARKER.match(hit.line):
                        continue
                    for span in hit.spans:
                        self.matches += 1
                        if content and self._next_is_on_page():
                            page.append((hit.number, self._excerpt(hit, *span)))
                    if self.query.output_mode == "files_with_matches":
                        return
            except UnicodeDecodeError:
                raise GaveUpError("not UTF-8, so only an ASCII pattern can match") from None

    def _next_is_on_page(self) -> bool:
        self.entries += 1
        return self.first < self.entries <= self.end and self.size < MAX_CHARS

    def _excerpt(self, hit: Hit, start: int, end: int) -> str:
        if self.query.only_matching:
            return _clip(hit.line[start:end])
        if len(hit.line) <= LINE_WIDTH or end <= LINE_WIDTH or start < 100:
            return _clip(hit.line)
        return "…" + _clip(hit.line[start - 100 : start + LINE_WIDTH])

    def _add_lines(self, file: File, page: list[tuple[int, str]]) -> None:
        matched = {number for number, _ in page}
        context = self._context(file, matched) if self.before or self.after else {}
        last = None
        for number, excerpt in page:
            if self.size >= MAX_CHARS:
                return
            start = max(number - self.before, (last or 0) + 1, 1)
            if context and self.rows and (last is None or start > last + 1):
                self.rows.append((None, "--"))
            for near in range(start, number):
                self._add_line(file, near, "-", context.get(near, ""))
            self._add_line(file, number, ":", excerpt)
            last = number
            while last < number + self.after and last + 1 in context:
                last += 1
                self._add_line(file, last, "-", context[last])
            self.entries_shown += 1

    def _context(self, file: File, matched: set[int]) -> dict[int, str]:
        near = {n + step for n in matched for step in range(-self.before, self.after + 1)} - matched
        with open_text(file.real) as text:
            lines = islice(lines_of(text, LINE_WIDTH, self.walk.stop), max(matched) + self.after)
            return {number: _clip(line) for number, line in enumerate(lines, 1) if number in near}

    def _add_line(self, file: File, number: int, mark: str, text: str) -> None:
        self._add(file, f"{mark}{number}{mark}{text}" if self.query.numbered else mark + text)
        self.shown[self.walk.scope.key(file.real)].add(number)

    def _add(self, file: File, text: str) -> None:
        self.rows.append((file, text))
        self.size += len(self.walk.scope.key(file.path)) + len(text) + 1

    def lines(self) -> list[str]:
        if not self.entries:
            return [f"No matches in {plural(self.files_searched, 'file')}."]
        show = self.walk.scope.show
        lines = [(show(file.path) if file else "") + text for file, text in self.rows]
        last = self.first + self.entries_shown
        if not lines:
            lines.append(f"[offset is past the last of {plural(self.entries, 'result')}.]")
        elif last < self.entries:
            span = f"{self.first + 1}-{last} of {self.entries:,}"
            lines.append(f"[Results {span}. Continue with offset={last}, or narrow the search.]")
        return lines

    def digest(self) -> str:
        """A digest of the matches that the model was told of.

        Files that were passed over are left out, because such files as caches come and go.
        """
        rows = [
            (
                self.walk.scope.key(file.path),
                notebooks.steady(text) if is_notebook(file.real) else text,
            )
            for file, text in self.rows
            if file
        ]
        return digest([rows, self.entries])


def _clip(line: str) -> str:
    return line if len(line) <= LINE_WIDTH else line[:LINE_WIDTH] + "…"


def _portable(query: BaseModel, scope: Scope, base: Path) -> Json:
    given = query.model_dump(by_alias=True, exclude_defaults=True)
    return given | {"path": encodable(scope.key(base))}


def _found(walk: Walk, lines: list[str], record: Search, matches: int, searched: int) -> Found:
    scope = walk.scope
    by_reason = defaultdict(list)
    for path, reason in walk.skipped.items():
        by_reason[reason].append(scope.show(path))
    lines += [_note(reason, names) for reason, names in by_reason.items() if reason != CACHE]
    if walk.base == scope.cwd != scope.root:
        whole = scope.show(scope.root)
        lines.append(f'[Searched the working directory. For the whole project use path="{whole}".]')
    skipped = [encodable(f"{name} ({why})") for why, names in by_reason.items() for name in names]
    return Found(encodable("\n".join(lines)), record, matches, searched, skipped)


def _note(reason: str, names: list[str]) -> str:
    listed = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")
    if reason == DENIED:  # Even the names may be what the user is keeping back.
        listed = plural(len(names), "path")
    return f"[Not searched: {listed} ({reason})]"
