"""What a user sees of a run."""

import time


def card(shown, form="text/plain"):
    return shown._repr_mimebundle_()[form]


def wait_until_shown(run, words):
    while words not in card(run, "text/html"):
        assert run.status.live, f"it ended without showing {words!r}"
        time.sleep(0.01)
