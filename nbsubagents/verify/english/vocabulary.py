"""Loads the word lists in vocabulary.toml."""

import tomllib
from importlib.resources import files

_TABLES = tomllib.loads((files(__package__) / "vocabulary.toml").read_text(encoding="utf-8"))

# Each list as one regular expression, which matches any of its entries.
WORDS, BOUNDS, SPELLINGS = (
    {name: "|".join(entries) for name, entries in _TABLES[table].items()}
    for table in ("patterns", "bounds", "spellings")
)
TERMS: dict[str, list[str]] = _TABLES["terms"]
