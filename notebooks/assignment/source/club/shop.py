"""The books of an invented tea shop. The same seed always gives the same tables."""

import random

import pandas as pd

TOWNS = ["Ashford", "Brindle", "Corby"]


def tables(seed=0):
    """`sales` has a row for each sale. `members` has a row for each card of the loyalty club."""
    rng = random.Random(seed)

    def whole(low, high):
        return low + int(rng.random() * (high - low + 1))

    sales = [(number, f"T{whole(1, 120):03}", whole(4, 60)) for number in range(1, 901)]
    cards = []
    for number in range(1, 61):
        town = TOWNS[whole(0, 2)]
        # Someone who loses a card gets a second one.
        cards += [(f"T{number:03}", town)] * (2 if rng.random() < 0.2 else 1)
    return (
        pd.DataFrame(sales, columns=["sale_id", "customer", "dollars"]),
        pd.DataFrame(cards, columns=["customer", "town"]).reset_index(names="card"),
    )
