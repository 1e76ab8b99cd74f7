"""The units and scales that a figure may carry."""

import re

SCALES = {
    "": 1.0,
    "dozen": 12.0,
    "hundred": 1e2,
    "lakh": 1e5,
    "crore": 1e7,
    **dict.fromkeys(["k", "thousand"], 1e3),
    **dict.fromkeys(["m", "mm", "mn", "million"], 1e6),
    **dict.fromkeys(["b", "bn", "billion"], 1e9),
    **dict.fromkeys(["t", "trillion"], 1e12),
}
SECONDS = {
    "ms": 1e-3,
    "second": 1.0,
    "minute": 60.0,
    "hour": 3600.0,
    "day": 86400.0,
    "week": 604800.0,
    "month": 2629800.0,
    "year": 31557600.0,
}
# Each spelling, with what it measures and its size.
METRIC = {
    spelling: (kind, size)
    for kind, sizes in {
        "length": {
            "mm millimetres millimeters": 1e-3,
            "cm centimetres centimeters": 1e-2,
            "m metres meters": 1.0,
            "km kilometres kilometers": 1e3,
            "mi miles": 1609.344,
        },
        "mass": {"mg": 1e-3, "g grams": 1.0, "kg kilos kilograms": 1e3, "t tonnes": 1e6},
        "energy": {"wh": 1.0, "kwh": 1e3, "mwh": 1e6, "gwh": 1e9},
        "power": {"w watts": 1.0, "kw kilowatts": 1e3, "mw megawatts": 1e6},
    }.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
}
BYTE_POWERS = {"kb": 1, "mb": 2, "gb": 3, "tb": 4}
# What a fraction is multiplied by to give the unit.
PARTS = {"%": 100.0, "pp": 100.0, "bp": 10000.0}

_CODES = "USD|EUR|GBP|JPY|CHF|INR|CAD|AUD"
CURRENCY = rf"(?:\b(?-i:US|[ACR]))?[$€£¥₹]\ ?|\b(?-i:{_CODES})\ ?"
_SPELLINGS = {
    "pp": r"(?:percentage|%)[ -]p(?:oin)?ts?\b|ppt?s?\b|p\.p\.|p(?:oin)?ts?\b",
    "%": r"%|per ?cent\b|pct\b",
    "bp": r"bps?\b|basis points?\b",
    "x": r"[x×](?!\w| ?\d)|times\b|fold\b",
    "$": rf"[€£](?!\d)|(?:{_CODES}|dollars?|euros?)\b",
    "ms": r"(?:ms|milliseconds?)\b",
    "second": r"(?:s|secs?|seconds?)\b",
    "minute": r"(?:mins?|minutes?)\b",
    "hour": r"(?:h|hrs?|hours?)\b",
    "day": r"(?:(?<=\d)d|days?)\b",
    "week": r"weeks?\b",
    "month": r"months?\b",
    "year": r"(?:yrs?|years?)\b",
    **{name: rf"{name[0]}i?b\b" for name in BYTE_POWERS},
}
UNIT_PATTERN = "|".join(_SPELLINGS.values()).replace(" ", r"\ ")


def unit_named(spelling: str) -> str:
    for unit, pattern in _SPELLINGS.items():
        if re.fullmatch(pattern.replace(r"(?<=\d)", ""), spelling, re.IGNORECASE):
            return unit
    return ""


def family(unit: str) -> str:
    """Units of one family can be converted to each other."""
    if unit in SECONDS:
        return "time"
    return "size" if unit in BYTE_POWERS else "share" if unit in PARTS else unit
