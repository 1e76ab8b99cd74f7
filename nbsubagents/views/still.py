"""A drawing of unfinished work, which a saved notebook shows in place of the live view."""

import time

from nbsubagents.views.render import Bundle, bundle


def still_bundle(drawing: Bundle, mark: str, *, of_one_run: bool) -> Bundle:
    """`mark` is the class by which the live view hides it. A run's card names its own command."""
    return bundle("still", drawing=drawing, mark=mark, at=time.time(), of_one_run=of_one_run)
