"""Whether a word of comparison asks for the larger number or the smaller one.

"Higher" always asks for the larger. "Better" and "faster" depend on what is measured, and where
that is not clear they ask for neither.
"""

import re

LESS = (
    r"lower|less|fewer|below|smaller|cheaper|shorter|younger|colder|weaker|cooler|lighter"
    r"|shallower|narrower|drier|quieter|rarer|thinner"
)
MORE = (
    r"higher|more|above|greater|larger|bigger|longer|older|warmer|stronger|hotter|heavier|ahead"
    r"|deeper|wider|wetter|busier|taller|pricier|costlier|dearer|farther|likelier"
)

_GOOD = re.compile(
    r"\b(?:accura|auc|precision|recall|f1|revenue|sales|profit|margin|conver[st]|retention|nps"
    r"|satisf|recommend|rating|yield|uptime|availab|throughput|coverage|earning|surviv|retain"
    r"|csat|roas|roi\b|ctr\b|pass(?:es|ed)?\b|success|attendance|occupancy|engagement|on[- ]time"
    r"|scores?\b|marks\b|maths?\b|loyal|collection|completion|renewal|click|engage|load factor)"
)
_BAD = re.compile(
    r"\b(?:errors?|loss|churn|latenc|deficit|refund|rmse|mae\b|mape|mse\b|late\b|delay|defect|fail"
    r"|default|complain|cancel|attrition|mortality|bounce|fraud|downtime|damage|wait|no[- ]shows?"
    r"|risk|brier|costs?\b|overdue|readmi|reopen|escalat|pollut|reject|scrap"
    r"|(?:resolution|response|delivery|lead|load|transit) (?:time|min|hours|days|ms)"
    r"|[ab]ic\b|inertia)"
)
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

# After "more" and "most", only these say which number is larger: "more stable" does not.
_AMOUNT = (
    r"often|likely|frequent\w*|common\w*|prevalent|popular|expensive|costly|profitable|active"
    r"|numerous|abundant|valuable|(?:\w+-)?prone"
)
_ADJECTIVE = (
    r"\w+(?:[ai]ble|ive|[ae]nt|ous|ful|al|ic|ed|ly|ate|ise|ure|ing|ile|ert|ust|ven|ome|thy|sky)\b"
)
_OF_AMOUNT = (
    rf"(?: (?P<cheap>affordable|economical)\b|(?= (?:{_AMOUNT})\b)|(?= (?P<done>\w+ed)\b)"
    rf"|(?! {_ADJECTIVE}))"
)

COMPARATIVE = re.compile(
    rf"\b(?:(?:(?P<less>less)|more)\b{_OF_AMOUNT}"
    rf"|(?!less|more|ahead)(?:(?P<small>{LESS})|{MORE}|exceed(?:s|ed)?|outnumber\w*|outweigh\w*)"
    r"|(?P<good>better|happier|ahead|leads|led|tops|beats?|outperform\w*|outscor\w+|outs(?:ells?|old)"
    r"|out-?earn\w*)"
    r"|(?P<bad>worse|trail(?:s|ed)?|lag(?:s|ged)?|underperform\w*)"
    r"|(?P<fast>faster|quicker|sooner)|(?P<slow>slower))\b"
)
SUPERLATIVE = re.compile(
    rf"\b(?:(?<!at )(?:(?P<less>least)|(?:(?<=the )|(?<=second[ -])|(?<=third[ -])|(?<=is )"
    r"|(?<=are )|(?=most[.,(]))most)"
    rf"\b{_OF_AMOUNT}"
    r"|(?P<small>lowest|smallest|fewest|cheapest|shortest|youngest|coldest|coolest|lightest"
    r"|shallowest|narrowest|driest|quietest|rarest|bottom(?:s|ed)(?: out)?|low point)"
    r"|highest|largest|biggest|greatest|longest|oldest|warmest|hottest|heaviest|deepest|widest"
    r"|wettest|busiest|tallest|priciest|costliest|dearest|commonest|peak(?:s|ed)"
    r"|(?<=the )peak|high point"
    r"|(?P<good>best|strongest|top|leads|led)|(?P<bad>worst|weakest|poorest)"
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
