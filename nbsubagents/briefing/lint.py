"""Hints on a brief, from patterns alone. A false alarm teaches people to ignore hints, so each
rule stays silent when in doubt."""

import re
from collections.abc import Collection

from nbsubagents.schema.text import one_line

MIN_WORDS = 4
MAX_LINTED_CHARS = 20_000
MAX_NAMED_VARIABLES = 5


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.MULTILINE)


_WORD = re.compile(r"\w[\w'’./-]*")
_CODE = re.compile(r"```.*?(```|\Z)", re.DOTALL)
_QUOTED = re.compile(r'"[^"\n]{1,300}"|“[^”\n]{1,300}”|^>.*', re.MULTILINE)
_START = r"(?:^|[.!?:;] )[ \t>*-]{0,8}(?:(?:please|just|now|can you|could you) ){0,2}"
_ENGLISH = _pattern(
    r"\b(the|this|that|these|it|is|are|of|and|to|for|with|my|our|some|any|what|why|how|please"
    r"|data|at|into|through)\b"
)
_QUESTION = _pattern(rf"[?？]|{_START}(where|which|who|when|what|why|how|is|are|does|do|did)\b")
_BREAKDOWN = _pattern(r"\w (by|per) \w")
_VAGUE = _pattern(
    r"\b((take|have) a look|look (at|into|over|through|around)|check out|dig (in|into|around)"
    r"|play (around )?with|poke around|go through|explore|analy[sz]e|investigate|examine"
    r"|do (some|an?) (eda|analysis|research)|help( me)? with|work on"
    r"|(anything|something|what'?s) interesting|what (do )?you (think|find|see)"
    r"|(any|some) (insights|thoughts|ideas))\b"
)
_GOAL = _pattern(
    r"\b(why|whether|which|where|when|who|how|if|because|so that|so (i|we)|goal|need|want|decid\w+"
    r"|suspect|for|what (?!(do )?you\b|is interesting)\w+"
    r"|to (find|see|check|learn|know|test|confirm|choose|understand|explain)"
    r"|(and|then) (find|list|fix|identify|compare|count|flag|rank|estimate|explain))\b"
)
_OPEN_ENDED = _pattern(
    rf"{_START}(why|find (out )?why|figure out|explain|compare|review|audit|summari[sz]e|describe"
    r"|assess|evaluate|research|investigate|analy[sz]e|explore|examine|profile|look|dig|go through"
    r"|take a look|have a look|tell me about)\b"
)
_FORM = _pattern(
    rf"(?:{_START}|\b(?:and|then) )(return|report|reply|respond|answer|give|list|output|name|quote"
    r"|cite|rank|say|state|show|write|end with|hand back|send|plot|save|tell me the"
    r"|add|fix|update|remove|create)\b"
    r"|\b((only|just) (need|want|the)|i (need|want) (the|only|just))\b|\bonly[,.]"
    r"|\b(at most|no more than|up to \d|top (\d+|three|five|ten)|yes or no|yes/no|briefly|concise"
    r"|bullets?|json|csv|path:line|file:line|one[- ]liner?|(as|in|into|want|need) (an?|one) "
    r"(\w+ )?(table|list|number|chart|plot|dict|diff|summary|ranking|checklist)"
    r"|(\d+|an?|one|two|three|four|five|ten|few)[ -](short )?"
    r"(words?|sentences?|lines?|paragraphs?|rows?|points?|items?|findings?|causes?|pages?))\b"
)
_SHOWN = (
    r"(plot|chart|graph|figure|histogram|heatmap|table|output|cell|results?|error|traceback"
    r"|dataframe|code|analysis|report|numbers|model|function|query)"
)
# "above 100" and "above the median" compare; they do not point.
_POINTS = (
    r"(above|earlier|from (before|earlier|above))(?=\s*([.,;:?!)]|$)|\s+(and|is|are|was|shows?"
    r"|looks?|has|have|to|for|with|in|so|but|that|fails?|does|seems?|says?|please|using|on)\b)"
)
_UNSEEN = _pattern(
    rf"\b((the|that|this|my|those) (\w+ )?{_SHOWN}s? {_POINTS}|the above {_SHOWN}s?"
    r"|(the|my) (previous|last|preceding|next) (cell|plot|chart|agent)(?! (of|in) )"
    r"|(as|like|what) (we|i) (discussed|agreed|did (before|earlier))"
    r"|(we|i) (discussed|talked about|(just|already) (ran|plotted|showed you))"
    r"|(you|we) (found|said|saw|mentioned|suggested|did) (earlier|before|last time|yesterday)"
    r"|your (previous|last|earlier) (answer|report|findings|analysis)"
    r"|as (discussed|(shown|seen) above)|see above|same as (before|last time)"
    r"|where we left off)\b"
)
_HANDS_OVER = _pattern(
    r"\b((based on|depending on|using|given) (your|the|what(ever)? you) "
    r"(findings|research|analysis|investigation|find|learn|discover),? (\w+ ){0,2}"
    r"(fix|implement|change|update|refactor|rewrite|apply|make|do)"
    r"|(fix|change|implement|update) (it|them|this|that|the \w+) (accordingly|based on "
    r"(your findings|what you find))|(fix|change) (whatever|anything|everything)(?! (in|under) )"
    r"|do what(ever)? (you think|seems|is needed|it takes|makes sense|needs)|as you see fit"
    r"|however you (want|like)|find the (bug|problem|issue) and fix it"
    r"|(figure|work|find) out what'?s?( is)? wrong and fix)\b"
)
_ONE_STEP = _pattern(
    r"(please )?((show|print|display|get|give|list|tell|what (is|are)|what's)( me)? (the )?"
    r"(shape|dtypes|columns|column names|head|length|(first|last) (\w+ )?rows|number of rows"
    r"|(mean|median|max|min|maximum|minimum|sum|average) of \S+)( (of|in|from) \S+)?"
    r"|how many (rows|columns) (are( there)? in \S+|does \S+ have)|count the rows (in|of) \S+"
    r"|(read|open|cat|print|show)( me)? (the file |the contents of )?\S+\.\w+"
    r"|run `?(ls|pwd|git status)`?|list the files in \S+)[.?!]?"
)


def lint(
    brief: str,
    *,
    shared: Collection[str] = (),
    unshared: Collection[str] = (),
    typed: bool = False,
    max_words: int | None = None,
    forked: bool = False,
) -> list[str]:
    """`unshared`: the notebook's other data variables. A fork has seen what came before."""
    text = brief[:MAX_LINTED_CHARS].strip().replace("’", "'")
    prose = _QUOTED.sub('""', _CODE.sub("", text))
    hints = []
    if missing := missing_variables(brief, shared, unshared):
        hints.append(f"{cannot_see(missing)} Add --share {','.join(missing)}.")
    unseen = None if forked else _UNSEEN.search(prose)
    # With pasted material before it, "the table above" may well be in the brief.
    if unseen and not ("above" in unseen[0] and _has_pasted_material(text, unseen[0])):
        hints.append(
            f"The agent cannot see “{one_line(unseen[0], 60)}”. Say what it showed, share the "
            "data, or use --with-notebook."
        )
    if handed := _HANDS_OVER.search(prose):
        hints.append(
            f"“{one_line(handed[0], 60)}” hands over the thinking. Ask for the findings, decide "
            "yourself, then brief the change."
        )
    if _ONE_STEP.fullmatch(text):
        return [*hints, "This is one step: running it in a cell is quicker, and free."]
    return hints + _missing_parts(text, prose, forked, has_form=typed or max_words is not None)


def _missing_parts(text: str, prose: str, forked: bool, has_form: bool) -> list[str]:
    words = _WORD.findall(text)
    # Scripts without spaces carry about a word in two characters.
    length = len(words) + len(re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]", text)) // 2
    is_lookup = length >= 3 and _QUESTION.search(text) and not _OPEN_ENDED.search(text)
    is_complete = is_lookup or _BREAKDOWN.search(text)
    if length < MIN_WORDS + (not has_form) and not is_complete and not forked:
        return [
            "This brief is very short, and it is all that the agent knows. Say what you want to "
            "learn, why, and what you have ruled out."
        ]
    if not _ENGLISH.search(prose):
        return []
    hints = []
    has_form = has_form or bool(_FORM.search(prose))
    is_vague = _VAGUE.search(prose) and not _GOAL.search(prose) and not _FORM.search(prose)
    if is_vague and length < 30 and not forked:
        hints.append("No goal is stated. Name the question to answer, or the decision it serves.")
    if not has_form and (is_vague or _OPEN_ENDED.search(prose)):
        hints.append(
            "No form or length of answer is given. Ask for one (“at most three causes, each with "
            "a number”), or use --returns or --max-words."
        )
    return hints


def _has_pasted_material(text: str, phrase: str) -> bool:
    before = text.partition(phrase)[0]
    return "```" in before or before.count("\n") >= 3


def missing_variables(
    brief: str, shared: Collection[str], unshared: Collection[str], tables: Collection[str] = ()
) -> list[str]:
    """The notebook's variables that the brief speaks of, although they are not shared.

    Where nothing is shared, any use of the name of one of the `tables` is enough.
    """
    text = brief[:MAX_LINTED_CHARS].strip()
    mentioned = set(re.findall(r"\w+", text)).intersection(unshared).difference(shared)
    found = sorted(n for n in mentioned if _means_variable(n, text, bool(shared), n in tables))
    return found[:MAX_NAMED_VARIABLES]


def cannot_see(names: list[str]) -> str:
    return f"The agent cannot see the notebook's {', '.join(f'`{name}`' for name in names)}."


def _means_variable(name: str, text: str, shares_any: bool, is_table: bool) -> bool:
    """A variable called `revenue` or `data` is usually just that word in a sentence."""
    alone = (
        rf"(?<![\w./\\-]){name}(?![\w/-]|\.(csv|tsv|parquet|json|xlsx|py|ipynb|md|sql|txt|db)\b)"
    )
    if re.search(r"[_\d]|^df|df$|[a-z][A-Z]", name):
        return bool(re.search(alone, text))
    kind = r"(data ?frame|frame|variable|array|series|dict)"
    marks = [
        rf"`{name}`",
        rf"{alone}(\[|\.[a-z_]{{2}})",
        rf"{alone} {kind}\b",
        rf"\b{kind} {alone}",
    ]
    if not shares_any and len(name) > 3 and name not in ("data", "results", "total", "general"):
        source = rf"\b(in|from|using|rows of|columns of) {alone}(?=\s*([.,;:?!]|$)| (and|by|for))"
        marks.append(alone if is_table else source)
    return any(re.search(mark, text, re.MULTILINE) for mark in marks)
