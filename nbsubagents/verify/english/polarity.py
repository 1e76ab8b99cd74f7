"""Whether a word of comparison asks for the larger number or the smaller one.

"Higher" always asks for the larger. "Better" and "faster" depend on what is measured, and where
that is not clear they ask for neither.
"""

import re

from nbsubagents.verify.english.vocabulary import WORDS

LESS, MORE = WORDS["less"], WORDS["more"]

_GOOD = re.compile(rf"\b(?:{WORDS['good_measures']})")
_BAD = re.compile(rf"\b(?:{WORDS['bad_measures']})")

# These may be bad, or may be just a turn of phrase, as in "over time".
_DOUBTFUL = re.compile(r"(?<!on[- ])time|miss|gap|rank|false (?:pos|neg|al)|cost|error|loss")
_DURATION = re.compile(
    r"[\d\0] ?(?:ms|s|secs?|seconds|mins?|minutes|h|hours|days|weeks)\b|latenc|duration|elapsed"
    r"|\b(?:ms|secs|seconds|mins|minutes|hours|days) ?['.]|\bdays (?:on|to)\b"
)
_SPEED = re.compile(
    r"speed|throughput|gr[eo]w|ris[ei]|fall|declin"
    r"|(?:per |/|\ban? )(?:s|sec|second|min|minute|h|hour|day|week|month)\b"
)

_ADJECTIVE = (
    r"\w+(?:[ai]ble|ive|[ae]nt|ous|ful|al|ic|ed|ly|ate|ise|ure|ing|ile|ert|ust|ven|ome|thy|sky)\b"
)
_OF_AMOUNT = (
    rf"(?: (?P<cheap>affordable|economical)\b|(?= (?:{WORDS['amounts']})\b)|(?= (?P<done>\w+ed)\b)"
    rf"|(?! {_ADJECTIVE}))"
)

COMPARATIVE = re.compile(
    rf"\b(?:(?:(?P<less>less)|more)\b{_OF_AMOUNT}"
    rf"|(?!less|more|ahead)(?:(?P<small>{LESS})|{MORE}|exceed(?:s|ed)?|outnumber\w*|outweigh\w*)"
    rf"|(?P<good>{WORDS['better']})|(?P<bad>{WORDS['worse']})"
    r"|(?P<fast>faster|quicker|sooner)|(?P<slow>slower))\b"
)
SUPERLATIVE = re.compile(
    r"\b(?:(?<!at )(?:(?P<less>least)|(?:(?<=the )|(?<=second[ -])|(?<=third[ -])|(?<=is )"
    rf"|(?<=are )|(?=most[.,(]))most)\b{_OF_AMOUNT}"
    rf"|(?P<small>{WORDS['lowest']})|{WORDS['highest']}"
    rf"|(?P<good>{WORDS['best']})|(?P<bad>{WORDS['worst']})"
    r"|(?P<fast>fastest|quickest)|(?P<slow>slowest))\b"
)
# These go by size, unless the measure is a bad one: who "leads" on churn may have most or least.
_BY_SIZE = re.compile(r"strongest|weakest|top|lea?d|ahead|trail|lag|out(?!perform)")


def goodness(about: str) -> int:
    """1 if more of what these words measure is good, -1 if it is bad, 0 if that is not clear."""
    about = about.lower().replace("_", " ")
    if _GOOD.search(about):
        return 0 if _BAD.search(about) or _DOUBTFUL.search(about) else 1
    return -1 if _BAD.search(about) else 0


def is_inverted(text: str, source: str) -> bool:
    """Whether the text may rank by retention what the code measures as churn, or the like."""
    said, computed = (part.lower().replace("_", " ") for part in (text, source))
    return any(
        one.search(said) and other.search(computed) and not one.search(computed)
        for one, other in ((_GOOD, _BAD), (_BAD, _GOOD))
    )


def sense(word: re.Match[str], text: str, source: str = "") -> int:
    """1 if `word`, a comparative or superlative, asks for the larger number, -1, or else 0."""
    about = f"{text} {source}".lower().replace("_", " ")
    if word["good"] or word["bad"]:
        good = int(not _BAD.search(about)) if _BY_SIZE.match(word[0]) else goodness(about)
        return good if word["good"] else -good
    if word["fast"] or word["slow"]:
        measure = bool(_SPEED.search(about)) - bool(_DURATION.search(about))
        return measure * (1 if word["fast"] else -1)
    # "Most borrowed" is an amount where the code counts rows; "most balanced" is none.
    if is_inverted(text, source or text) or (word["done"] and "value_counts" not in source):
        return 0
    return (-1 if word["less"] or word["small"] else 1) * (-1 if word["cheap"] else 1)
