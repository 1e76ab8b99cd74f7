"""Reads a report whose figures are bound to Python expressions, and judges them by a proof.

Nothing here evaluates an expression. docs/verification.md describes what a report may contain.
"""

from nbsubagents.verify.bound.blanks import agrees, blanked, blanks
from nbsubagents.verify.bound.draft import Draft, Judged
from nbsubagents.verify.bound.judging import judge_again
from nbsubagents.verify.bound.parts import MendError, Part
from nbsubagents.verify.bound.prose import repeats, states_number, unbound

__all__ = [
    "Draft",
    "Judged",
    "MendError",
    "Part",
    "agrees",
    "blanked",
    "blanks",
    "judge_again",
    "repeats",
    "states_number",
    "unbound",
]
