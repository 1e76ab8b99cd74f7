import pytest

from tests.verify.world import World


def test_an_absence_shows_its_scope_and_can_be_replayed(world):
    checked = world.check("There is no FIXME.", absent="FIXME", source="src/*.py")
    assert checked.claim.value == "2 files searched in src/*.py"
    assert [search.query["pattern"] for search in checked.effects.searches] == ["FIXME"]
    for pattern in ("", "(?!)", "TODO$x", "("):
        assert world.claim("There is no TODO.", absent=pattern).verdict == "unsupported"


@pytest.mark.parametrize("limit", ["size", "time"])
def test_a_search_that_gave_up_shows_no_absence(world, monkeypatch, limit):
    world.write("src/zz.txt", "x" * 600_000 + " FIXME")
    if limit == "size":
        monkeypatch.setattr("nbsubagents.files.matching.MAX_UNBROKEN", 1000)
    else:
        monkeypatch.setattr("nbsubagents.files.walk.TIME_LIMIT", -1)
    claim = world.claim("There is no FIXME.", absent="FIXME", source="src")
    assert claim.verdict == "unsupported"
    assert "did not finish" in claim.detail


def test_an_absence_passes_over_binary_files_and_does_not_name_denied_ones(project):
    with World(project, may_read=lambda path: path.name != "merger.txt") as world:
        for name, text in {"a.txt": "a", "merger.txt": "b", "c.png": b"\x89\0\0"}.items():
            world.write(name, text)
        claim = world.claim("There is no FIXME.", absent="FIXME")
    assert claim.verdict == "reproduced"
    assert "c.png" in claim.detail
    assert "merger" not in str(claim)
