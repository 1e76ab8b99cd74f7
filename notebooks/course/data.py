"""The books of an invented coffee roaster. This file gives away the answers to the lessons.

Every figure comes from a seeded `random.Random` and whole cents, so that the figures in the scripts
hold on any version of pandas or NumPy.
"""

import functools
import random
from datetime import date, timedelta

import pandas as pd

DAYS = [date(2025, 1, 1) + timedelta(days) for days in range(90)]
REGIONS = {"North": 2, "South": 3, "East": 4, "West": 3}  # by weight
PRODUCTS = {  # price in cents, weight
    "house blend": (1600, 40),
    "single origin": (2300, 28),
    "filters": (700, 14),
    "kettle": (5900, 10),
    "grinder": (12900, 8),
}
ACCOUNTS = {  # region, weekday of its standing order, usual number of bags
    "Harbor Hotels": ("East", 1, 130),
    "Cafe Lumen": ("West", 0, 45),
    "Northside Deli": ("North", 2, 30),
    "Bay Offices": ("South", 3, 55),
}
LAST_HOTEL_ORDER = date(2025, 2, 25)
APP_OUTAGE = (date(2025, 3, 10), date(2025, 3, 19))
COUPON_LEAK = date(2025, 3, 3)


def orders():
    """One row per order, January to March 2025. Revenue is in dollars, net of refunds."""
    return _orders().copy()


@functools.cache
def _orders():
    rng = random.Random(2025)
    rows = [row for day in DAYS for row in (*_retail(rng, day), *_wholesale(rng, day))]
    columns = ["date", "customer", "region", "channel", "product", "quantity", "coupon", "revenue"]
    table = pd.DataFrame(rows, columns=columns)
    table.insert(0, "order_id", range(10001, 10001 + len(table)))
    table.insert(2, "month", [day.strftime("%Y-%m") for day in table["date"]])
    return table.assign(date=pd.to_datetime(table["date"]), revenue=table["revenue"] / 100)


def managers():
    """One row per manager, and so two for East."""
    rows = [
        ("Amara", "North", "inland"),
        ("Ben", "East", "coast"),
        ("Chen", "South", "inland"),
        ("Dara", "West", "coast"),
        ("Emil", "East", "coast"),
    ]
    return pd.DataFrame(rows, columns=["manager", "region", "team"])


def shelves():
    """Where each product is listed. Nobody added the filters."""
    coffee, equipment = ["house blend", "single origin"], ["kettle", "grinder"]
    rows = [(name, "coffee") for name in coffee] + [(name, "equipment") for name in equipment]
    return pd.DataFrame(rows, columns=["product", "shelf"])


def deliveries():
    """One row per parcel. Swift is the better carrier on both routes, and gets the harder one."""
    rng = random.Random(8)
    chance_late = {
        ("Parcelo", "city"): 0.09,
        ("Parcelo", "rural"): 0.36,
        ("Swift", "city"): 0.04,
        ("Swift", "rural"): 0.24,
    }
    rows = []
    for number in range(2400):
        route = "rural" if rng.random() < 0.4 else "city"
        carrier = "Swift" if rng.random() < (0.85 if route == "rural" else 0.2) else "Parcelo"
        late = rng.random() < chance_late[carrier, route]
        rows.append((50001 + number, carrier, route, round(0.3 + rng.random() * 3, 1), late))
    return pd.DataFrame(rows, columns=["parcel_id", "carrier", "route", "kg", "late"])


def signups():
    """One row per newsletter sign-up. The form stored a skipped age as -1, and sent some twice."""
    rng = random.Random(5)
    rows = []
    for number in range(600):
        age = -1 if rng.random() < 0.15 else 19 + int(rng.random() * 50)
        row = (f"reader{number}@mail.example", age, _pick(rng, REGIONS))
        rows += [row] * (2 if rng.random() < 0.04 else 1)
    return pd.DataFrame(rows, columns=["email", "age", "region"])


def new_signups():
    """The new form keeps an address as it was typed, and has other placeholders."""
    rows = [
        ("ana@mail.example", 34, "North"),
        ("Ana@Mail.example", 34, "North"),
        ("bo@mail.example", 999, "East"),
        ("cy@mail.example", 0, "West"),
        ("di@mail.example", 58, "South"),
        (" di@mail.example ", 59, "South"),
    ]
    return pd.DataFrame(rows, columns=["email", "age", "region"])


def subscribers():
    """One row per subscriber, after 90 days. A late first box matters, and the roast does not."""
    rng = random.Random(88)
    rows = []
    for number in range(1800):
        plan = _pick(rng, {"monthly": 3, "prepaid": 2})
        roast = _pick(rng, {"light": 1, "medium": 1, "dark": 1})
        late = rng.random() < 0.18
        chance = {"monthly": 0.17, "prepaid": 0.07}[plan] * (2.5 if late else 1)
        first_box = "late" if late else "on time"
        rows.append((70001 + number, plan, roast, first_box, rng.random() < chance))
    return pd.DataFrame(rows, columns=["subscriber_id", "plan", "roast", "first_box", "cancelled"])


def _retail(rng, day):
    busy = 1.2 if day.weekday() >= 5 else 1.0
    for channel, usual in (("web", 36), ("app", 27)):
        count = usual * busy * (0.88 + 0.24 * rng.random())
        if channel == "app" and APP_OUTAGE[0] <= day <= APP_OUTAGE[1]:
            count *= 0.12
        for _ in range(round(count)):
            product = _pick(rng, {name: weight for name, (_, weight) in PRODUCTS.items()})
            price = PRODUCTS[product][0]
            quantity = _pick(rng, {1: 5, 2: 4, 3: 1}) if price < 5000 else 1
            leaked = channel == "web" and day >= COUPON_LEAK
            coupon, percent_off = _coupon(rng, leaked)
            cents = price * quantity * (100 - percent_off) // 100
            customer = f"C{1000 + int(rng.random() * 2200)}"
            yield day, customer, _pick(rng, REGIONS), channel, product, quantity, coupon, cents


def _coupon(rng, leaked):
    draw = rng.random()
    if draw < 0.08:
        return "WELCOME10", 10
    return ("STAFF40", 40) if leaked and draw < 0.62 else ("none", 0)


def _wholesale(rng, day):
    for account, (region, weekday, usual) in ACCOUNTS.items():
        has_left = account == "Harbor Hotels" and day > LAST_HOTEL_ORDER
        if day.weekday() == weekday and not has_left:
            bags = round(usual * (0.9 + 0.2 * rng.random()))
            yield day, account, region, "wholesale", "house blend", bags, "none", bags * 1200


def _pick(rng, weights):
    return rng.choices(list(weights), list(weights.values()))[0]
