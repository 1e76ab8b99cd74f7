"""What the lessons need: data, practice projects, scripts for the model, and exercise checkers."""

from course.data import deliveries, managers, new_signups, orders, shelves, signups, subscribers
from course.exercises import check
from course.practice import git, run_tests, script, start

__all__ = [
    "check",
    "deliveries",
    "git",
    "managers",
    "new_signups",
    "orders",
    "run_tests",
    "script",
    "shelves",
    "signups",
    "start",
    "subscribers",
]
