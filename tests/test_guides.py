"""The README and each guide work as typed, in a real kernel. The model's replies are scripted."""

import re
from contextlib import closing

import pytest

from tests.support.api import call, last_message
from tests.support.chunks import answering
from tests.support.kernel import Kernel
from tests.support.manual import PAGES, examples

pytestmark = [pytest.mark.lessons, pytest.mark.usefixtures("sandbox")]


def python(*lines):
    return [call("Python", code="\n".join(lines))]


@pytest.fixture
def kernel(project, api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
    with closing(Kernel(project)) as kernel:
        yield kernel


def follow(page, kernel):
    """Run a page's cells, and each cell that one of them inserts. Returns all that was shown."""
    shown = []
    for source in examples(page):
        cell = kernel.ok(source)
        shown.append(cell.text)
        shown += [kernel.ok(inserted["text"]).text for inserted in cell.payload]
    return "\n".join(shown)


def test_every_guide_has_a_test():
    guides = [re.sub(r"\W", "_", page[7:-3]) for page in PAGES if page.startswith("guides/")]
    assert len(guides) >= 6
    assert [name for name in guides if f"test_{name}" not in globals()] == []


MEANS = "by_year = cars.groupby(cars.Year.dt.year).Miles_per_Gallon.mean()"
FINDING = "Mileage rose by [13.4]`=by_year[1982] - by_year[1970]` mpg."


def test_the_readme(kernel, api):
    api.on("fuel economy", python(MEANS), FINDING)
    assert "Mileage rose by 13.4 mpg." in follow("README.md", kernel)
    assert kernel.value("[economy.report.ok, len(by_year)]") == [True, 12]


def test_the_readme_with_no_key(kernel, api):
    load, ask, keep = examples("README.md")
    kernel.ok(load)
    typed = [f"Python {MEANS}", f"report {FINDING}"]
    kernel.ok(ask.replace("\n", " --model human\n", 1), answers=typed)
    assert kernel.value("economy.report.ok")
    assert MEANS in kernel.ok(keep).payload[0]["text"]
    assert api.requests == []


def test_audit(kernel, api, project):
    api.on(
        "Audit this table",
        python("unrated = cars[cars.Miles_per_Gallon.isna()]"),
        "[8]`=len(unrated)` cars have no mileage figure.",
        "[5]`=(unrated.Origin == 'USA').sum()` of them are from the USA.",
    )
    shown = follow("guides/audit.md", kernel)
    assert kernel.value("[report.ok for report in audit.reports]") == [True, True]
    assert "stale" in shown
    asked = len(api.requests)
    with closing(Kernel(project)) as restarted:
        follow("guides/audit.md", restarted)
    assert len(api.requests) == asked


def test_cleaning(kernel, api):
    api.on(
        "Write clean(table)",
        python(
            "raw.Name.str.split().str[0].value_counts()",
            "def clean(table):",
            "    same = {'chevy': 'chevrolet', 'chevroelt': 'chevrolet'}",
            "    maker = table.Name.str.split().str[0].replace(same)",
            "    return table.assign(maker=maker).dropna(subset='Miles_per_Gallon')",
            "tidy = clean(raw)",
        ),
        "[398]`=len(tidy)` rows are left.",
    )
    assert "406 → 398" in follow("guides/cleaning.md", kernel)
    assert kernel.value("[cleaning.report.ok, bool(clean(raw).equals(tidy))]") == [True, True]


def test_comparing_models(kernel, api):
    def fit(request):
        kinds = {
            "ridge": ("linear_model", "Ridge", "alpha=0.1"),
            "forest": ("ensemble", "RandomForestRegressor", "10, random_state=0"),
            "neighbours": ("neighbors", "KNeighborsRegressor", ""),
        }
        item = last_message(request).split('<variable name="item">')[1]
        [(module, name, arguments)] = [kind for word, kind in kinds.items() if word in item]
        return python(
            f"from sklearn.{module} import {name}",
            "from sklearn.model_selection import KFold, cross_val_score",
            "X, y = train.drop(columns='target'), train.target",
            f"model = {name}({arguments})",
            "folds = KFold(5, shuffle=True, random_state=0)",
            "rmse = -cross_val_score(model, X, y, cv=folds, scoring='neg_root_mean_squared_error')",
            "model.fit(X, y)",
        )

    api.on("Predict `target`", fit, [call("Result", expression="rmse.mean()")], "It is fitted.")
    follow("guides/comparing-models.md", kernel)
    assert kernel.value("scores.ok.tolist()") == [True] * 3
    assert kernel.value("type(model).__name__") == "Ridge"


def test_database(kernel, api):
    query = "SELECT state, COUNT(*) AS n FROM airports GROUP BY state ORDER BY n DESC"
    api.on(
        "Which three states",
        [call("SQL", query=query, into="states")],
        "[AK]`=states.state[0]` has the most, [263]`=states.n[0]`.",
    )
    assert "stale" in follow("guides/database.md", kernel)
    assert kernel.value("airports.report.ok")


def test_labelling(kernel, api):
    api.on("Each row names a car", answering(lambda name: "wagon" if "(sw)" in name else "other"))
    assert "The batch is 7 runs" in follow("guides/labelling.md", kernel)
    assert kernel.value(
        "bool(labelled.body.eq('wagon').equals(cars.Name.str.contains('(sw)', regex=False)))"
    )
    assert len(api.requests) == 7


def test_memo(kernel, api, project):
    api.on(
        "outdoor fair",
        python(
            "import os",
            "rainy = (weather.precipitation > 0).groupby(weather.date.dt.month).mean()",
            "rainy.to_csv(os.path.join(os.environ['OUTPUT_DIR'], 'rainy_days.csv'))",
            "axes = rainy.plot.bar()",
        ),
        "It rains on [9%]`=rainy.min()` of days in the driest month.\n\n`=axes`",
    )
    assert "rainy_days.csv" in follow("guides/memo.md", kernel)
    assert kernel.value("fair.report.ok")
    page = (project / "fair.html").read_text(encoding="utf-8")
    assert "When to hold the summer fair" in page
    assert "data:image/png" in page
