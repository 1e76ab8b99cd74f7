"""A recipe keeps the steps that a value needs. Here, those that it must drop end in `# drop`."""

import ast

import pytest

from nbsubagents.execution.recipe import CodeHistory, recipe_for
from nbsubagents.execution.worker import Execution

CASES = [
    "import os # drop\nimport numpy as np\nprint(df) # drop\ndf.head() # drop\nx = np.mean(df)",
    "import numpy as np\na = np.ones(2)\nimport numpy as np # drop\nnp.append(a, 1) # drop\nx = a",
    "x = 1 # drop\nx = df.a\ndel df # drop",
    "df['b'] = 1\ndf.loc[0, 'b'] = 2\ndf.columns = ['a']\ndel df['a']\nx = len(df)\n"
    "df['c'] = 1 # drop",
    "df.dropna(inplace=True)\ndf.dropna() # drop\ndf.sort('a') # drop\nx = df",
    "m = Model()\nm.fit(df)\nm.summary() # drop\nx = m.coef_",
    "c = Model()\np = make_pipeline(c)\np.fit(df)\nx = c.coef_",
    "a = []\nb = a\nb.append(1)\nx = len(a)",
    "part = df[df.a > 1] # drop\npart['b'] = 1 # drop\nx = len(df)",
    "for t in (df, other): t['b'] = 1\nx = df.b",
    "k = 1 # drop\ndef f(): return k\nk = 2\nx = f()",
    "f = lambda: k\nk = 2\nx = f()",
    "def f():\n    global x\n    x = 1\nf()",
    "def f(t): t['b'] = 1\nf(df)\nx = df.b",
    "def f(t): t = t.copy(); t['b'] = 1 # drop\nf(df) # drop\nx = df.a",
    "class A:\n    def grow(self): self.n = k\na = A()\nk = 1\na.grow()\nx = a.n",
    "for g in df: s = g; print(s) # drop\nx = []\nfor g in df: s = g; x.append(s)",
    "x = 0\nif df.empty: x = 1",
    "g = 1 # drop\nx = [g for g in df]",
    "import numpy as np\nnp.random.rand() # drop\nnp.random.seed(0)\nprint(df.sample())\n"
    "x = np.random.rand()",
    "rng = default_rng(0)\nprint(rng.normal())\nx = rng.normal()\nrng.normal() # drop",
    "k = 1\nx = df.query('a > @k')",
    "big = df.dropna()\nq = 'select * from big'\nbig = df.head()\nx = duckdb.sql(q)",
    "con = connect()\ncon.execute('create table t as select 1')\n"
    "con.sql('select 2').show() # drop\nx = con.sql('from t')",
    "import numpy as np\nx = ols('y ~ np.log(a)', df)",
    "df.to_csv(path)\nplt.savefig('a.png') # drop\nx = read_csv(path)",
    "import sys\nsys.path.insert(0, 'src')\nimport mine\nx = mine.x",
    "from math import *\nx = sqrt(2)",
    "import pandas as pd\npd.options.display.width = 9 # drop\n"
    "pd.set_option('a', 1) # drop\nx = pd.NA",
    "@cache\ndef f(): pass\n# Why this is so.\nx = f(\n    'é',\n)",
]


def history_of(code, completed=None):
    history = CodeHistory()
    completed = len(ast.parse(code).body) if completed is None else completed
    history.add(code, Execution("", False, completed=completed))
    return history


@pytest.mark.parametrize("code", CASES)
def test_a_recipe_keeps_what_is_needed_in_the_agents_layout(code):
    kept = [line for line in code.splitlines() if not line.endswith("# drop")]
    steps = recipe_for(["x"], history_of(code).recipe()).steps
    assert "\n".join(step.code for step in steps) == "\n".join(kept)


def test_statements_on_one_line_are_parted():
    steps = history_of("é = 1; print(é); x = é  # note").steps
    assert [step.code for step in steps] == ["é = 1", "print(é)", "x = é  # note"]


def test_a_statement_that_raised_is_kept_only_for_what_it_may_have_done():
    simple = recipe_for(["x"], history_of("x = 1\nx = wrong()\nx = 3", completed=1).recipe())
    assert [step.code for step in simple.steps] == ["x = 1"]
    loop = recipe_for(
        ["x"], history_of("x = []\nfor n in (1, 0): x.append(1 / n)", completed=1).recipe()
    )
    assert [step.may_fail for step in loop.steps] == [False, True]
