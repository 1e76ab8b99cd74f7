"""What a shell command would run and which files it names, as far as its text shows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

from nbsubagents.guards.shell.syntax import Simple, Word, parse

Words = tuple[Word, ...]

_MAX_DEPTH = 12
_UNKNOWN = Word("", "", known=False)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = _names("sh bash dash zsh ksh ash fish")
# Programs that run a command given in their arguments; the second set takes an operand first.
_WRAPPERS = _names(
    "! builtin busybox command coproc doas env exec ionice nice noglob nohup npx parallel setsid "
    "stdbuf strace sudo time timeout unbuffer unshare uvx watch xargs"
)
_WRAPPERS_WITH_OPERAND = _names(
    "chroot conda flock mamba micromamba pipenv pixi poetry runuser script ssh su taskset uv"
)
_KEYWORDS = _names("{ } case do elif else for function if select then until while")
_FIND_RUNS = _names("-exec -execdir -ok -okdir")
_FIND_WRITES = _names("-delete -fprint -fprint0 -fprintf -fls")
_NEEDS_EXACT_RULE = _names("watch setsid ionice flock")
# What an allow rule sees through. Other options make the wrapper itself the command to allow.
_HARMLESS_PREFIX = re.compile(
    r"(?:(?:timeout(?: -[ks] ?\w+| --[a-z-]+(?:=\w+)?)* [\d.]+[smhd]?|time(?: -p)?"
    r"|nice(?: -n ?-?\d+| -\d+)?|stdbuf(?: -[ioe] ?\w+)+|nohup|command|builtin|noglob|xargs) )*"
)
_HARMLESS_VARIABLE = re.compile(
    r"(?:LANG|LC_[A-Z]+|TZ|TERM|CI|NO_COLOR|FORCE_COLOR|COLUMNS|NODE_ENV|RUST_BACKTRACE"
    r"|PYTHON(?:UNBUFFERED|DONTWRITEBYTECODE|HASHSEED))=[\w./:+-]*"
)
_SEARCHERS = _names("grep egrep fgrep rg sed awk jq")  # their first operand is no file
_READERS = _SEARCHERS | _names(
    ". base64 cat cmp cp cut diff head hexdump less more nl od paste sort source strings tac tail "
    "uniq wc xxd"
)
_CHANGERS = _names("chmod chown mkdir mv rm rmdir shred tee touch truncate unlink")


@dataclass(frozen=True)
class ShellPart:
    """One part of a compound command, which an allow rule has to cover."""

    spellings: tuple[str, ...]
    needs_exact_rule: bool


@dataclass(frozen=True)
class NamedFile:
    word: Word
    use: Literal["read", "change", "redirect"]
    after_cd: Words  # the folders entered before it, in order


@dataclass
class ShellScript:
    parts: list[ShellPart] = field(default_factory=list)
    # Every command that may run, also those inside wrappers and `bash -c`, with `after_cd`.
    runs: dict[Words, Words] = field(default_factory=dict)
    files: list[NamedFile] = field(default_factory=list)
    certain: bool = True


@lru_cache(maxsize=64)
def analyse(source: str) -> ShellScript:
    script = ShellScript()
    _add_source(script, source, (), 0)
    return script


def program(words: Sequence[Word]) -> str:
    return PurePosixPath(words[0].text).name or words[0].text


def spellings(words: Words) -> set[str]:
    """The ways to write one command. A deny or ask rule should catch all of them."""
    name, arguments = program(words), [word.text for word in words[1:]]
    forms = {" ".join(word.raw for word in words), " ".join([words[0].text, *arguments])}
    forms.add(" ".join([name, *arguments]))
    while name == "git" and arguments and arguments[0].startswith("-"):
        takes_value = arguments[0] in ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
        arguments = arguments[1 + takes_value :]
    return {form.rstrip() for form in (*forms, " ".join([name, *arguments]))}


def _add_source(script: ShellScript, source: str, start: Words, depth: int) -> None:
    parsed = parse(source)
    script.certain &= parsed.certain
    moves: list[tuple[tuple[int, ...], Word]] = []
    for simple in parsed.commands:
        around = simple.subshells
        after_cd = (*start, *(to for inside, to in moves if around[: len(inside)] == inside))
        script.files += [NamedFile(word, "read", after_cd) for word in simple.inputs]
        script.files += [NamedFile(word, "redirect", after_cd) for word in simple.outputs]
        if depth == 0 and (simple.words or simple.assignments):
            script.parts.append(_part(simple))
        _add_run(script, tuple(simple.words), simple.stdin, after_cd, depth)
        if {"cd", "pushd", "popd"} & {word.text for word in simple.words[:2]}:
            target = simple.words[-1]
            moves.append((around, _UNKNOWN if target.text in ("cd", "popd", "-") else target))


def _part(simple: Simple) -> ShellPart:
    kept = [word for word in simple.assignments if not _HARMLESS_VARIABLE.fullmatch(word.raw)]
    words = [*kept, *simple.words] or simple.assignments
    typed = " ".join(word.raw for word in words)
    prefix = _HARMLESS_PREFIX.match(typed)
    inner = words[prefix[0].count(" ") :] if prefix else words
    forms = [" ".join(word.raw for word in inner), typed]
    if all(word.literal and re.fullmatch(r"\S+", word.text) for word in inner):
        forms.append(" ".join(word.text for word in inner))
    finds_and_acts = program(inner) == "find" and any(
        word.text in _FIND_RUNS | _FIND_WRITES or not word.known for word in inner
    )
    return ShellPart(tuple(forms), finds_and_acts or program(inner) in _NEEDS_EXACT_RULE)


def _add_run(
    script: ShellScript, words: Words, stdin: str | None, after_cd: Words, depth: int
) -> None:
    if not words:
        return
    if depth > _MAX_DEPTH or len(script.runs) > 1000:
        script.certain = False
        return
    script.runs[words] = after_cd
    # After `time` or `!` the grammar takes a compound command for plain words.
    script.certain &= words[0].raw not in _KEYWORDS
    script.files += [NamedFile(word, use, after_cd) for word, use in _operand_files(words)]
    for code in _code_given(words, stdin):
        script.certain &= code.known
        _add_source(script, code.text, after_cd, depth + 1)
    for inner in _wrapped(words):
        if inner not in script.runs or stdin is not None:
            _add_run(script, inner, stdin, after_cd, depth + 1)


def _code_given(words: Words, stdin: str | None) -> list[Word]:
    """The shell code that a command is handed as text."""
    name, arguments = program(words), words[1:]
    operands = [word for word in arguments if not word.text.startswith(("-", "+"))]
    if name in ("eval", "watch"):
        return [Word("", " ".join(w.text for w in arguments), all(w.known for w in arguments))]
    if name == "trap":
        return operands[:1]
    if name == "alias":
        return [Word("", word.text.partition("=")[2], known=False) for word in operands]
    if name in ("env", "flock", "parallel", "runuser", "script", "ssh", "su"):
        return [word for word in operands if " " in word.text]
    if name not in SHELLS | {"source", "."} or [w.text for w in arguments] == ["--version"]:
        return []
    if any(re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", word.text) for word in arguments):
        return operands
    if stdin is not None:
        return [Word("", stdin, known="$" not in stdin)]
    from_pipe = not operands or any(w.text == "-s" or "/dev/" in w.text for w in arguments)
    return [_UNKNOWN] if from_pipe or not operands[0].known else []


def _wrapped(words: Words) -> Iterator[Words]:
    """Find where the command inside a wrapper, such as `env` or `timeout`, may start.

    A word after an option may be that option's value or the command, so both are tried.
    """
    name = program(words)
    if name == "find":
        yield from (words[at + 1 :] for at, word in enumerate(words) if word.text in _FIND_RUNS)
    if name not in _WRAPPERS | _WRAPPERS_WITH_OPERAND:
        return
    added = (_UNKNOWN,) if name in ("xargs", "parallel") else ()
    operands = int(name in _WRAPPERS_WITH_OPERAND)
    for at, word in enumerate(words[1:], start=1):
        if re.match(r"-|\w+=|[\d.]+[smhd]?$", word.text):
            continue
        yield words[at:] + added
        if not words[at - 1].text.startswith("-"):
            if not operands:
                return
            operands -= 1


def _operand_files(words: Words) -> Iterator[tuple[Word, Literal["read", "change"]]]:
    name = program(words)
    options = [word.text for word in words[1:] if word.text.startswith("-")]
    operands = [word for word in words[1:] if not word.text.startswith("-")]
    if name in _SEARCHERS and not any(option.startswith(("-e", "-f")) for option in options):
        operands = operands[1:]
    if name in _READERS or name == "mv":
        yield from ((word, "read") for word in operands)
    in_place = name == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", o) for o in options)
    if name in _CHANGERS or in_place:
        yield from ((word, "change") for word in operands)
    elif name in ("cp", "ln", "install"):
        yield from ((word, "change") for word in operands[-1:])
