"""Lesson 2's table, which is judged by what can be worked out from it, whatever its shape."""

import functools
import itertools
import re

import pandas as pd

from course import data

_MONTHS = {
    "January": r"2025-01.*|0?1|jan(uary)?( 2025)?",
    "February": r"2025-02.*|0?2|feb(ruary)?( 2025)?",
    "March": r"2025-03.*|0?3|mar(ch)?( 2025)?",
}
_NEEDED = ["February", "March"]
_MOST_GROUPS = 10


def faults(table):
    if not isinstance(table, pd.DataFrame | pd.Series):
        yield "`table` should be a DataFrame, made from `orders`."
    orders, rows = data.orders(), _flat(table)
    if _shows_customers(rows, orders.customer):
        yield "A customer could still reach the model. Leave that column out of what you share."
    ways = list(_amounts_by_month(rows))
    everything, large = (
        part.groupby(part.month.map(_month)).revenue.sum()[_NEEDED]
        for part in (orders, orders[orders.revenue >= 500])
    )
    if not any(_gives(everything, amounts, months) for _, amounts, months in ways):
        yield "The agent could not work out all the revenue of February and of March from this."
    if not any(
        _gives(large, part, months)
        for rows, amounts, months in ways
        for part in _parts(rows, amounts)
    ):
        yield "The agent could not tell from this how much came from large orders."


def _flat(table):
    """The same values with the index as columns, and plain text for headings."""
    table = pd.DataFrame(table)
    rows = pd.concat([table.index.to_frame(index=False), table.reset_index(drop=True)], axis=1)
    return rows.set_axis([f"{place}|{name}" for place, name in enumerate(rows)], axis=1)


def _shows_customers(rows, customers):
    text = rows.to_csv().casefold()
    names = set(customers.str.casefold())
    if names & set(re.findall(r"\w+", text)) or any(n in text for n in names if " " in n):
        return True
    # A number without its letter, or a name in another form, still stands for one customer.
    return customers.nunique() in rows.astype(str).nunique().to_numpy()


@functools.cache
def _month(value):
    text = str(value).strip().casefold()
    return next((name for name, form in _MONTHS.items() if re.fullmatch(form, text)), None)


def _amounts_by_month(rows):
    """Each way to read the table as amounts with a month for each: down a column, or across."""
    across = {name: _month(re.split(r"[|,]", name)[-1].strip(" ')")) for name in rows}
    if dated := [name for name, month in across.items() if month]:
        long = rows.melt([name for name in rows if name not in dated], dated, "month", "amount")
        yield long, pd.to_numeric(long.amount, errors="coerce"), long.month.map(across)
    numbers = rows.select_dtypes("number")
    for name in rows:
        months = rows[name].astype(str).map(_month)
        if set(_NEEDED) <= set(months):
            for column in numbers:
                yield rows, numbers[column], months
            # Large and other orders may each have a column.
            for pair in itertools.combinations(numbers, 2):
                yield rows, numbers[list(pair)].sum(axis=1), months


def _parts(rows, amounts):
    """The amounts that might be those of large orders: all, the big ones, or a labelled group."""
    yield amounts
    yield amounts[amounts >= 500]
    for name in rows:
        labels = rows[name].astype(str)
        if labels.nunique() <= _MOST_GROUPS:
            yield from (group for _, group in amounts.groupby(labels))


def _gives(wanted, amounts, months):
    sums = amounts.groupby(months).sum().reindex(_NEEDED).astype(float)
    return bool(((sums - wanted).abs() <= wanted / 1000).all())
