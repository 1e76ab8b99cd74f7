"""The questions in questions/, and the public tables that they are about."""

import argparse
from pathlib import Path
from pydoc import locate

import numpy as np
import pandas as pd
import yaml
from pydantic import create_model
from sklearn import datasets
from vega_datasets import local_data

FOLDER = Path(__file__).with_name("questions")
SETS = sorted(path.stem for path in FOLDER.glob("*.yaml"))


def questions(name):
    return yaml.safe_load((FOLDER / f"{name}.yaml").read_text(encoding="utf-8"))


def launch_options(question):
    options = {"name": question["id"], "share": {name: table(name) for name in question["tables"]}}
    if fields := question.get("returns"):
        typed = {field: (locate(kind), ...) for field, kind in fields.items()}
        options["returns"] = create_model("Answer", **typed)
    return options


def table(name):
    if name in _MESSY:
        return _MESSY[name](np.random.RandomState(0))
    if name.replace("_", "-") in local_data.list_datasets():
        return getattr(local_data, name)()
    return getattr(datasets, f"load_{name}")(as_frame=True).frame


def _cars_export(random):
    cars = local_data.cars()
    weights = ("{}", "{:,}", "{} lbs", "{:,} lb")
    cars["Weight_in_lbs"] = [random.choice(weights).format(w) for w in cars.Weight_in_lbs]
    cars["Origin"] = [
        random.choice([origin, origin.lower(), f"{origin} ", origin.replace("USA", "U.S.")])
        for origin in cars.Origin
    ]
    cars["Horsepower"] = ["?" if pd.isna(power) else f"{power:g}" for power in cars.Horsepower]
    return _with_repeats(cars, 23, random)


def _weather_log(random):
    log = local_data.seattle_weather()
    formats = ("%Y-%m-%d", "%m/%d/%Y", "%d %b %Y")
    log["date"] = [day.strftime(random.choice(formats)) for day in log.date]
    log["precipitation"] = [
        random.choice(["0", "trace"], p=[0.9, 0.1]).item() if rain == 0 else f"{rain:g}"
        for rain in log.precipitation
    ]
    log.loc[random.choice(len(log), 12, replace=False), "precipitation"] = "-999"
    log.loc[random.choice(len(log), 9, replace=False), "temp_max"] = -999
    return _with_repeats(log, 31, random)


def _with_repeats(rows, count, random):
    repeated = pd.concat([rows, rows.sample(count, random_state=random)])
    return repeated.sort_index().reset_index(drop=True)


_MESSY = {"cars_export": _cars_export, "weather_log": _weather_log}


def part(text):
    """The slice that "--part 1/2" stands for: every second item, from the first."""
    number, parts = map(int, text.split("/"))
    if not 1 <= number <= parts:
        raise argparse.ArgumentTypeError("A part is written like 1/2 or 2/2.")
    return slice(number - 1, None, parts)
