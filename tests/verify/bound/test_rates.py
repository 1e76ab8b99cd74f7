import random

from tests.verify.measure_bound import LOCALES, measure, random_values


def test_true_figures_pass_and_altered_ones_do_not():
    rng = random.Random(1)
    totals, wrong = measure(random_values(rng, 150), LOCALES, rng)
    assert len(wrong["true"]) <= totals["true"] // 50, wrong["true"]
    for alteration in ("last digit", "swap", "scale", "minus added", "other day"):
        assert totals[alteration] > 5
        assert wrong[alteration] == []
