import pytest

from nbsubagents.schema.effects import Effects, FileRead


@pytest.mark.parametrize(
    "command",
    ["pytest || true", "pytest; true", "pytest &", "! pytest", "bash -c 'pytest || true'",
     'pytest "$(true)"', "pytest\ntrue", "X=1 /bin/echo ok", "python -c \"print('ok')\""],
)  # fmt: skip
def test_a_command_whose_status_shows_nothing_is_unsupported(world, command):
    world.ran(command, 0, "ok")
    assert world.claim("The tests pass.", command=command).verdict == "unsupported"


def test_a_command_counts_by_its_last_run_and_until_the_next_edit(world):
    command = "pytest -k 'a or (b)'"
    world.ran(command, 0, "\x1b[32m3 passed\x1b[0m")
    assert world.claim("3 tests pass.", command='pytest -k "a or (b)"').verdict == "reproduced"
    world.ran("sed -i s/a/b/ x.py", unconfined=True)
    assert "outside the sandbox" in world.claim("3 tests pass.", command=command).detail
    world.call("Edit", Effects(changes=[FileRead(path="x.py", digest="0")]))
    world.ran(command, 1, "3 failed")
    assert world.claim("3 tests pass.", command=command).verdict == "contradicted"
