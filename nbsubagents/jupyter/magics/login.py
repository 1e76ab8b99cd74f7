"""`%agents login`: a key from Colab's secrets where there is one, and otherwise from the user."""

import getpass
import re
import sys
from importlib import import_module

from nbsubagents.jupyter.magics.listings import say
from nbsubagents.models import credentials
from nbsubagents.runtime.base.user import frontend
from nbsubagents.schema.errors import InputError

_SECRET_NAME = "ANTHROPIC_API_KEY"
_KEY = re.compile(r"[!-~]+")
_HELD = "is held in memory until this kernel ends. It has not been tried yet."


def log_in() -> None:
    # Colab's kernel is a class of this package, so there it has always been imported.
    if "google.colab" in sys.modules:
        try:
            credentials.log_in(_key_from_colab())
        except InputError as reason:
            say(str(reason))
        else:
            say(f"The key from Colab's secret {_SECRET_NAME} {_HELD}")
            return
    credentials.log_in(_typed_key())
    say(f"The key {_HELD}")


def _key_from_colab() -> str:
    userdata = import_module("google.colab.userdata")
    try:
        key: str = userdata.get(_SECRET_NAME).strip()
    except userdata.SecretNotFoundError:
        raise InputError(
            f"Colab has no secret named {_SECRET_NAME}. "
            "Add it under Secrets in the sidebar, and you will not be asked again."
        ) from None
    except userdata.NotebookAccessError:
        raise InputError(
            f"This notebook may not read Colab's secret {_SECRET_NAME}. "
            "Turn on its notebook access under Secrets in the sidebar."
        ) from None
    except Exception as error:  # secrets come from Colab's own page, which may not be open
        raise InputError(f"Colab's secrets could not be read ({type(error).__name__}).") from None
    if not _KEY.fullmatch(key):
        raise InputError(
            f"Colab's secret {_SECRET_NAME} is empty, or has characters that no key has."
        )
    return key


def _typed_key() -> str:
    if not frontend.current().can_ask():
        raise InputError("Nobody can be asked for a key here. Set ANTHROPIC_API_KEY instead.")
    key = getpass.getpass("Anthropic API key: ").strip()
    if not _KEY.fullmatch(key):
        raise InputError("That is empty, or has characters that no key has. Nothing changed.")
    return key
