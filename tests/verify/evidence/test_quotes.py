import pytest

WINDOW = {"source": "src/churn.py:4", "quote": "INACTIVE_DAYS = 45"}


@pytest.mark.parametrize(
    "saved",
    [
        "a\nCafé fee: 12.5%\nper item\n",
        "\ufeffa\r\nCafé fee: 12.5%\r\nper item",
        "a\rCafe\u0301 fee:\u00a012.5%\r\tper item\r",
    ],
)
def test_a_quote_is_found_however_the_file_was_saved(world, saved):
    world.write("my notes.txt", saved)
    claim = world.claim("It is 12.5%.", source="my notes.txt:2", quote="Café fee: 12.5% per item")
    assert claim.verdict == "reproduced"
    assert claim.observed["lines"] == [2, 3]


def test_a_quote_that_fails_says_why(world):
    world.write("wide.txt", "fee".encode("utf-16"))
    assert "UTF-16" in world.claim("A fee.", source="wide.txt", quote="fee").detail
    assert "at line 4 of" in world.claim("So.", **WINDOW | {"source": "src/churn.py:9"}).detail
    assert "does not hold 30 days" in world.claim("It is 30 days.", **WINDOW).detail
    assert "quote is empty" in world.claim("So.", source="src/churn.py", quote="...").detail
