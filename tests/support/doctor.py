"""Scripted turns that do what the brief of `%agents doctor --live` asks."""

import re

from tests.support.api import Turn, brief_of, call

BRIEF_WORDS = "short test of the connection"


def obedient_turns():
    def step(number):
        def run_its_code(request):
            code = re.findall(r"exactly: `(.*)`", brief_of(request)[0])[number]
            usage = {"cache_read_input_tokens": 900} if number else {}
            return Turn([call("Python", code=code)], usage=usage)

        return run_its_code

    total = "The week's total rain is 47.75 mm."
    return [step(0), step(1), [call("Claim", text=total, code="sum(rain)")], total, "ready"]
