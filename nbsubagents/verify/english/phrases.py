"""Figures that belong to a turn of phrase, and so need no evidence."""

from nbsubagents.verify.numbers.figures import Quantity
from nbsubagents.verify.numbers.units import PARTS

_SPANS = ("includ", "exclud", "cross", "span", "straddl")
_PERIODS = {"month", "week", "day", "year", "hour", "minute"}


def is_convention(figure: Quantity) -> bool:
    """Whether a figure is part of a set phrase, such as "95% CI" or "per 1,000"."""
    if figure.form == "ordinal" or (
        figure.before == "per" and figure.value in (100, 1e3, 1e4, 1e5)
    ):
        return True
    if figure.text == "zero" and figure.before in ("below", "above", "of", "from", "than", "near"):
        return True
    if figure.text in ("zero", "0", "1") and figure.before.startswith(_SPANS):
        return True  # "the interval excludes zero"
    if figure.text == "a quarter" and not (figure.after or figure.bound or figure.direction):
        return figure.before not in ("", "is", "was", "to", "for", "at", "only", "just")  # a period
    if figure.before in ("middle", "central") and figure.unit == "%":
        return figure.value in (50, 80, 90, 95)
    if figure.after in ("ci", "confidence", "credible", "interval", "power"):
        return figure.unit == "%" and figure.value in (80, 90, 95, 99)
    level = figure.after in ("level", "significance") or figure.before in ("alpha", "α")
    return level and figure.value / PARTS.get(figure.unit, 1) in (0.1, 0.05, 0.01)


def is_incidental(figure: Quantity) -> bool:
    """Whether a number word only describes the setting, as in "the two arms"."""
    leads = {"the", "these", "those", "all", "its", "first", "last", "across", "between", "other"}
    plain = figure.form == "word" and figure.scale == 1 and figure.unit in ("", *_PERIODS)
    technical = figure.after in ("sided", "tailed", "sample", "way", "proportion", "hot")
    return plain and not figure.is_year and (figure.before in leads or technical)
