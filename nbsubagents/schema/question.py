"""Something a run needs from the user: an approval, or a turn of `HumanModel`."""

from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field

APPROVAL_CHOICES = {
    "y": "Allow once",
    "l": "Allow for this launch",
    "k": "Allow for this kernel",
    "n": "Deny",
}


@dataclass(frozen=True, eq=False)
class Question:
    asker: str  # the run's label and type
    title: str  # for example "wants to run Python, with no sandbox"
    context: str = ""  # the agent's last words before the call
    preview: str = ""  # the code, command or diff
    language: str = "text"  # of the preview: python, bash, diff, json or text
    choices: dict[str, str] = field(default_factory=dict)  # key to label; empty for free text
    reply: Future[str] = field(default_factory=Future)

    def answer(self, text: str) -> bool:
        """Answer from any thread. Returns False if the question was no longer open."""
        try:
            self.reply.set_result(text)
        except InvalidStateError:
            return False
        return True
