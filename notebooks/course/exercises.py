"""The exercises' checkers. Each yields what is still wrong with an answer.

None of them judges prose. Where the lesson is about wording, the learner chooses among lines.
"""

import re
import textwrap

import pandas as pd
import yaml

import nbsubagents as nbs
from course import data, shared_table


def check(lesson, *answers):
    """Say whether a lesson's exercise is solved. A wrong answer gets a hint, and never an error."""
    if any(answer is ... for answer in answers):
        print(UNSOLVED)
        return
    try:
        hint = next(_CHECKERS[lesson](*answers), None)
    except _UnfinishedError:
        print(UNSOLVED)
    except _FormError as error:
        print(f"Not yet. {error}")
    except Exception as error:  # an answer may be a function, or of any type
        print(f"Not yet. Trying your answer raised {type(error).__name__}: {_one_line(error)}")
    else:
        print(f"Not yet. {hint}" if hint else "Solved.")


UNSOLVED = "Not solved yet. Replace each ... with your answer, and run the cell again."


class _UnfinishedError(Exception):
    """The learner's function still returns `...`."""


class _FormError(Exception):
    """The answer is not of the kind that was asked for."""


def _one_line(value):
    return " ".join(str(value).split())


def _call(function, *arguments):
    result = function(*arguments)
    if result is ...:
        raise _UnfinishedError
    return result


def _is_true(function, argument):
    result = _call(function, argument)
    if not pd.api.types.is_bool(result):
        raise _FormError(f"Return True or False. It returned a {type(result).__name__}.")
    return result


def _number(answer):
    """A number, or text such as "$6,240"."""
    if hasattr(answer, "squeeze"):  # a Series or an array of one value
        answer = answer.squeeze()
    try:
        return float(re.sub(r"[$,\s]|dollars", "", answer) if isinstance(answer, str) else answer)
    except (TypeError, ValueError):
        raise _FormError(f"Give one number, in place of {_one_line(answer)[:40]!r}.") from None


def _letters(answer, offered):
    text = "".join(answer) if isinstance(answer, list | tuple | set) else str(answer)
    letters = re.sub(r"[\s,]", "", text).upper()
    if not set(letters) <= set(offered) or (len(set(letters)) < len(letters)):
        raise _FormError(f"Answer with letters from {min(offered)} to {max(offered)}, in quotes.")
    return letters


def _letter(answer, offered):
    letters = _letters(answer, offered)
    if len(letters) != 1:
        raise _FormError("Choose one letter for each part.")
    return letters


def _first_subagent(customer, dollars):
    spent = data.orders().query("customer == 'Harbor Hotels'").groupby("month").revenue.sum()
    if _one_line(customer).casefold() != "harbor hotels":
        yield "Which wholesale customer has orders in February and none in March? Give its name."
    dollars = _number(dollars)
    if dollars < 0:
        yield "That is the customer. Give what it spent, which is positive, and not the change."
    if abs(dollars - 6108) < 1:
        yield "That is the customer, but the figure is the fall of the whole channel."
    if not abs(dollars - spent["2025-02"]) < 1:
        yield "That is the customer. Now add up its own revenue, for February alone."


_FAULTS_OF_FACTS = {
    "A": "The agent cannot see the variable `target`.",
    "B": "Look at `target` again. For what period is it?",
    "D": "Line D names a customer, and the brief reaches the model too.",
    "F": "The agent cannot see the cells above.",
    "H": "Look at `large` again. Which column does it test?",
}


def _separate_context(table, lines):
    yield from shared_table.faults(table)
    chosen = _letters(lines, "ABCDEFGH")
    yield from (_FAULTS_OF_FACTS[letter] for letter in chosen if letter in _FAULTS_OF_FACTS)
    if "E" not in chosen:
        yield "The table will do. The agent still does not know the target."
    if "C" not in chosen:
        yield "The table will do. The agent still does not know what a large order is."


_LINES_FOR = {"goal": "DJ", "known": "B", "limits": "IM", "form": "G"}
_FAULTS_OF_BRIEFS = {
    "A": "The agent was not there for the discussion, and gets no dates.",
    "C": "Your colleague wants one number and a line, and would get pages.",
    "E": "Your colleague said that wholesale has nothing to do with it.",
    "F": "The cause is known. What does your colleague want measured?",
    "H": "The agent was not there when Engineering told you.",
    "K": "That is the goal, but it does not say what the answer is for.",
    "L": "How short, and with what in it?",
}


def _briefing(goal, known, limits, form):
    for (part, right), answer in zip(_LINES_FOR.items(), (goal, known, limits, form), strict=True):
        letter = _letter(answer, "ABCDEFGHIJKLM")
        if letter in _FAULTS_OF_BRIEFS:
            yield f"Line {letter}: {_FAULTS_OF_BRIEFS[letter]}"
        if letter not in right:
            yield f"Line {letter} is a good one, but it is for another part than `{part}`."


def _verification(corrections):
    if not isinstance(corrections, dict) or not set(map(str, corrections)) <= set("1234"):
        yield "Give a dict from a sentence's number, 1 to 4, to its right figure."
    given = {int(number): _number(figure) for number, figure in corrections.items()}
    march = data.orders().query("month == '2025-03'")
    if 1 in given:
        yield "Sentence 1 is true. Were any of the rows that the join dropped coffee?"
    if 3 in given:
        yield "Sentence 3 is true. Its recipe takes the web's orders, in March."
    if 2 not in given:
        yield "One false sentence is missing. Which rows did the join drop, and who needs them?"
    if 4 not in given:
        yield "One false sentence is missing. Does each recipe use the month that its words name?"
    if not abs(given[2] - march.revenue.sum()) < 1:
        yield "Those are the two. For sentence 2, add up all of March's revenue, with no join."
    if not abs(given[4] - march.revenue[march.channel == "app"].mean()) < 0.05:
        yield "Those are the two. For sentence 4, take the app's orders in March, to the cent."


_FAULTS_OF_WORDING = {
    "A": "Description A would attract every question.",
    "B": "B says how to work, which belongs in the prompt. A description says when to use it.",
    "D": "Description D promises what the agent cannot do.",
    "F": "With prompt F it answers from memory, and no program can check that.",
    "G": "What will it do under prompt G, when no policy covers the question?",
}


def _own_agents(settings, description, prompt):
    lines = [line for line in textwrap.dedent(settings).splitlines() if line.strip() != "---"]
    given = yaml.safe_load("\n".join(lines))
    if not isinstance(given, dict):
        yield "Write one setting on each line, as in `model: opus`."
    filled = {"name": "policy-finder", "description": "Chosen by its letter."} | given
    agent = nbs.AgentDefinition.from_text(f"---\n{yaml.safe_dump(filled)}---\nSo is this.")
    tools = set(agent.tools or []) - set(agent.disallowed_tools)
    yield from agent.warnings
    if agent.tools is None:
        yield "With no `tools` line it gets every tool."
    if extra := tools - {"Read", "Grep", "Glob"}:
        yield f"It only finds and reads documents, so it does not need {', '.join(sorted(extra))}."
    if "Read" not in tools or not tools & {"Grep", "Glob"}:
        yield "It needs a tool to find the right document, and one to read it."
    if agent.memory or agent.hooks or agent.mcp_servers:
        yield "Memory, hooks and servers would let it do more than find and read."
    if not re.fullmatch(r"haiku|claude-.*haiku.*", agent.model or ""):
        yield "Set `model` to the smallest one, haiku."
    if not agent.max_turns or agent.max_turns > 10:
        yield "Set `maxTurns` to 10 or fewer."
    if agent.max_turns < 3:
        yield "It needs at least three turns: to find, to read and to answer."
    for letter in (_letter(description, "ABCD"), _letter(prompt, "EFG")):
        if letter in _FAULTS_OF_WORDING:
            yield _FAULTS_OF_WORDING[letter]


def _fan_out(total_change):
    def batch(changes, status="done", ok=True):
        columns = {"key": range(len(changes)), "status": status, "change": changes}
        return pd.DataFrame(columns | {"worst_channel": "web", "ok": ok, "tokens": 5000})

    for changes in ([-70.0, 20.0, -5.0], [12.5, -3.0, 4.0, 1.0], [8.0, -8.0]):
        total = _call(total_change, batch(changes))
        if not pd.api.types.is_number(total) or total != sum(changes):
            yield "When every row is done and ok, return the sum of `change`, even if it is 0."
    cut_short = batch([-70.0, None, -5.0], ["done", "limited", "done"], [True, False, True])
    if _call(total_change, cut_short) is not None:
        yield "One run hit its budget, so the answer should be None."
    if _call(total_change, cut_short.fillna(20.0)) is not None:
        yield "A run that hit its budget may still have a value. It is not to be trusted."
    if _call(total_change, batch([-70.0, 20.0, -5.0], ok=[True, True, False])) is not None:
        yield "One run is `done`, but its figure was contradicted. Which column says so?"


def _code_change(shipping_is_right):
    def version(is_swapped):
        def total(goods, code="", is_staff=False):
            paid = _discounted(goods, code, is_staff)
            return paid + (0 if (paid if is_swapped else goods) >= 5000 else 500)

        return total

    if not _is_true(shipping_is_right, version(is_swapped=False)):
        yield "Your test fails on the correct code. Work out the expected total again, in cents."
    if _is_true(shipping_is_right, version(is_swapped=True)):
        yield "Your test passes on the faulty code too. Let a coupon take the basket below 5000."


def _discounted(goods, code, is_staff):
    percent = {"WELCOME10": 10, "STAFF40": 40 if is_staff else 0}.get(code.strip().upper(), 0)
    return goods - goods * percent // 100


def _study(still_holds):
    def holds(*counts):
        """For each plan, late and then on time: the subscribers, and how many cancelled."""
        return _is_true(still_holds, _subscribers(*counts))

    if not _is_true(still_holds, data.subscribers()):
        yield "It should be true of the whole of today's table."
    if holds((100, 20), (400, 80), (100, 8), (400, 32)):
        yield "It is true of a table in which a late box makes no difference."
    if holds((400, 120), (100, 30), (100, 5), (400, 20)):
        yield "It is fooled when late boxes merely go to monthly plans. Compare within each plan."
    if holds((100, 50), (400, 60), (100, 6), (400, 24)) or holds(
        (100, 15), (400, 60), (100, 30), (400, 24)
    ):
        yield "It is true when only one plan shows the effect. It must hold in every plan."
    if holds((100, 38), (400, 80), (100, 15), (400, 32)):
        yield "It is true when a late box adds less than it should. The rate must at least double."
    if not holds((50, 3), (500, 10), (50, 2), (500, 5)):
        yield "It is false of a table where few cancel, but three times as many after a late box."
    if not holds((100, 50), (400, 100), (80, 20), (400, 50)):
        yield "It is false when the rate just doubles. That counts as at least twice."


def _subscribers(*counts):
    groups = [(plan, box) for plan in ("monthly", "prepaid") for box in ("late", "on time")]
    rows = [
        (plan, "medium", box, index < cancelled)
        for (plan, box), (size, cancelled) in zip(groups, counts, strict=True)
        for index in range(size)
    ]
    table = pd.DataFrame(rows, columns=["plan", "roast", "first_box", "cancelled"])
    return table.reset_index(names="subscriber_id")


def _keeping(clean):
    edges = [("e@mail.example", 1, "East"), ("f@mail.example", 110, "East")]
    edges += [("g@mail.example", 111, "East"), ("h@mail.example", -5, "East")]
    next_month = data.new_signups()
    next_month = pd.concat([next_month, pd.DataFrame(edges, columns=next_month.columns)])
    for table in (next_month.reset_index(drop=True), data.signups()):
        given = table.copy()
        result = _call(clean, given)
        if not given.equals(table):
            yield "It changes the table that it is given. Work on a copy."
        if not isinstance(result, pd.DataFrame) or not set(table) <= set(result):
            yield "Return a table with the same columns."
        wanted = {}
        for email, age, region in table.itertuples(index=False):
            wanted.setdefault(email.strip().lower(), (age if 1 <= age <= 110 else None, region))
        addresses = [email.strip().lower() for email in result.email]
        if len(set(addresses)) < len(addresses):
            yield "An address is still there twice. Compare them without capitals and spaces."
        if set(addresses) != set(wanted):
            yield "A reader has gone missing. Blank a bad age, and keep its row."
        for address, age, region in zip(addresses, result.age, result.region, strict=True):
            right_age, right_region = wanted[address]
            if right_age is None and pd.notna(age):
                yield f"{address} has the age {age}, which should be blank."
            if right_age is not None and pd.isna(age):
                yield f"{address} has lost the age {right_age}, which is from 1 to 110."
            if (right_age is not None and age != right_age) or region != right_region:
                yield f"{address} should keep the values of its first row."


_CHECKERS = {
    1: _first_subagent,
    2: _separate_context,
    3: _briefing,
    4: _verification,
    5: _own_agents,
    6: _fan_out,
    7: _code_change,
    8: _study,
    9: _keeping,
}
