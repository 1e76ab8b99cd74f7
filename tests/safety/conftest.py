import pytest

from nbsubagents.runtime.base.user import frontend
from tests.safety.support import User


@pytest.fixture(autouse=True)
def user():
    """Nobody is there until a test gives `user.answers`."""
    before, user = frontend.current(), User()
    frontend.use(user)
    yield user
    frontend.use(before)


@pytest.fixture
def attempt(api, agents):
    """Run an agent that makes these calls, one a turn, and then reports."""

    def attempt(*calls, agent=None, on=agents, **options):
        api.on("Try it", *([each] for each in calls), "Tried.")
        run = on.spawn("Try it", agent, fresh=True, **options)
        run.wait(60)
        return run

    return attempt
