"""A warning in a cell's output, with the line to run that deals with it."""

from nbsubagents.views.render import Bundle, bundle


def advice_bundle(text: str, line: str) -> Bundle:
    return bundle("advice", notice={"level": "warning", "text": text}, line=line)
