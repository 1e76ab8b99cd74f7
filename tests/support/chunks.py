"""A stand-in for a model that gives each row of a chunk a value."""

import json
import re

from tests.support.api import call


def rows_in(request):
    """Each row of the request's chunk, by its number."""
    text = request["messages"][0]["content"][-1]["text"]
    return {number: json.loads(row) for number, row in re.findall(r"(?m)^(\d+) (.*)$", text)}


def answering(value_of):
    def turn(request):
        values = {number: value_of(row) for number, row in rows_in(request).items()}
        return [call("Result", value=values)]

    return turn
