"""Notices a threshold, or a figure from the brief, that the text passes off as something else."""

import re
from collections.abc import Iterator, Sequence

from nbsubagents.verify.english.wording import NEGATION, is_year
from nbsubagents.verify.numbers.figures import Figure
from nbsubagents.verify.numbers.matching import Value, repeats
from nbsubagents.verify.parameters import Parameter
from nbsubagents.verify.rules.attribution import Matched

_SETTINGS = ("threshold", "cutoff", "target", "limit", "goal", "budget", "plan", "slo", "sla")
_DECLARES = re.compile(
    rf"\b(?:{'|'.join(_SETTINGS)}|cut-off|window|alpha|seed|assum|when|where|whose|if)", re.I
)
# After these, the text may speak of the rows that the code leaves out.
_LEAVES_OUT = re.compile(
    r"\b(?:exclud|remov|dropp?|filter|ignor|omit|discard|trim|cap|except|outlier|rest|remain|clean"
    r"|apart|aside|skip|other)",
    re.IGNORECASE,
)


def misused(
    text: str,
    settings: Sequence[tuple[Figure, Parameter | None]],
    matched: Matched,
    given: Sequence[Figure],
    unstated: Sequence[Value],
) -> Iterator[str]:
    for figure, parameter in settings:
        if figure.date or is_year(figure) or not (parameter or repeats(figure, given)):
            continue
        if parameter and {parameter.keeps, figure.bound[:1]} == {"<", ">"}:
            none_left = any(not value.number for _, found in matched for value in found)
            both_sides = sum(other.value == figure.value for other, _ in settings) > 1
            if not (none_left or both_sides or NEGATION.search(text) or _LEAVES_OUT.search(text)):
                yield f"The code keeps what is on the other side of {figure.text}"
        if figure.bound or figure.modifies or _is_called_a_setting(figure):
            continue
        is_predicate = figure.before in ("is", "was", "are", "were")
        is_subject = (
            not (figure.start or figure.unit) and parameter and parameter.role == "threshold"
        )
        hides_result = matched and unstated and not _DECLARES.search(text)
        changed_places = any(
            _is_called_a_setting(other) and other.unit == figure.unit for other, _ in matched
        )
        if ((is_predicate or is_subject) and hides_result) or (changed_places and is_predicate):
            yield f"{figure.text} is a setting, not a result"


def _is_called_a_setting(figure: Figure) -> bool:
    return figure.after in _SETTINGS or figure.before in ("top", "bottom")
