"""What is reported as spent equals what the server counted, and what is live can be stopped."""

import random
import threading

import pytest

import nbsubagents as nbs
from nbsubagents.runtime.api import subagents
from nbsubagents.runtime.api.batch import entry_of, has_ended
from nbsubagents.runtime.api.cleaning import clean
from nbsubagents.views.listings.tree import Tree, matching
from nbsubagents.views.listings.usage import usage_bundle
from tests.support.api import Turn, call, last_message, text
from tests.support.api_answers import card

# A dollar a token keeps the sums exact.
PRICES = {"sonnet": {"input": 1_000_000, "output": 1_000_000}}
DELEGATE = call("Agent", description="part", prompt="Do a share.", run_in_background=False)


def usage_lines(agents):
    entries = list(map(entry_of, agents.runs.launched))
    shown = usage_bundle(agents.runs.resources.ledger, entries)["text/plain"]
    return [" ".join(line.split()) for line in shown.splitlines()]


def tree_of(agents):
    return Tree(list(map(entry_of, agents.runs.launched)), paid=agents.runs.resources.ledger.total)


class Meter:
    """The server's own count. Each reply has a size of its own, so no two errors can cancel."""

    def __init__(self, seed):
        self.sizes, self.hand_overs = [], 0
        self._random = random.Random(seed)

    def turn(self, *blocks, tokens=0, fault=None):
        def reply(request):
            read = self._random.randrange(100, 5000)
            if "Write a hand-over" in last_message(request):
                self.hand_overs += 1
                self.sizes.append(read + 7)
                return Turn([text("Notes.")], usage={"input_tokens": read, "output_tokens": 7})
            faults = [fault] if fault and self._random.random() < 0.5 else []
            # A reply that breaks off has reported one token of output.
            self.sizes.append(read + tokens + (1 if faults else 7))
            usage = {"input_tokens": read + tokens, "output_tokens": 7}
            return Turn(list(blocks), usage=usage, faults=faults)

        return reply


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_usage_equals_the_servers_count_under_a_random_mix(
    seed, make_agents, api, no_sandbox, monkeypatch
):
    monkeypatch.setattr("nbsubagents.runtime.agent.model_call.FIRST_WAIT", 0.001)
    meter, dice, done = Meter(seed), random.Random(seed), text("Done.")
    api.on("", meter.turn(done, fault="overloaded"))
    api.on("Lead", meter.turn(DELEGATE), meter.turn(done))
    api.on("Count", meter.turn(text("It is [42]`=sum(rain)`.")))
    api.on("Compute each blank", meter.turn(text("[#1]`=rain[0] + rain[1]`")))
    fills_up, ends = meter.turn(call("Glob", pattern="*"), tokens=950_000), meter.turn(done)
    api.on("Read a lot", lambda asked: (ends if "Notes." in str(asked) else fills_up)(asked))

    def lead(**options):
        run = agents.spawn(f"Lead part {dice.randrange(2)}.", **options)
        run.wait()
        return run

    def batch():
        keys = dice.sample("abcde", dice.randint(1, 4))
        return agents.spawn_each("Sort it.", {key: key for key in keys}, name="sorts").wait()

    def follow_up(run):
        run.tell(f"And part {dice.randrange(3)}?").wait()

    def replicate():
        run = agents.spawn("Count it.", share={"rain": [40, 2]}, allow=["Python"])
        run.wait()
        assert run.replicate().replication.agreed

    actions = [
        lead,
        batch,
        replicate,
        lambda: lead(fresh=True),
        lambda: lead(review=True),
        lambda: follow_up(lead()),
        lambda: follow_up(lead().children[0]),
        lambda: follow_up(batch()[0]),
        lambda: follow_up(agents.runs[next(iter(agents.runs), None) or lead().id]),
        lambda: lead().fork("Sort it the other way.").wait(),
        lambda: agents.spawn("Read a lot.").wait(),
    ]
    for kernel in range(2):  # the second finds the runs of the first in the store
        agents = make_agents(model="sonnet", prices=PRICES)
        meter.sizes.clear()
        steps = [*actions, lead, batch, *[lambda: clean(agents.runs, 0)] * kernel]  # noqa: B023
        for step in dice.sample(steps, len(steps)):
            step()
            calls, tokens = len(meter.sizes), sum(meter.sizes)
            if calls:
                [total] = [line.split() for line in usage_lines(agents) if line.startswith("Total")]
                assert (total[1], total[2], total[-1]) == (
                    f"{calls:,}",
                    f"{tokens:,}",
                    f"${tokens:,.2f}",
                )
                listed = tree_of(agents).figures
                assert not agents.runs.launched or listed[-1].startswith(f"${tokens:,.2f}")
    assert meter.hand_overs
    assert "broke off in mid-reply" in usage_lines(agents)[-1]


def test_a_rerun_keeps_its_cost_and_a_follow_up_adds_only_its_own(make_agents, api):
    api.on("Lead", [DELEGATE], "Done.")
    agents = make_agents(model="sonnet", prices=PRICES)
    for _ in range(2):
        agents.spawn("Lead it.", name="lead").wait()
        agents.spawn_each("Sort it.", ["north", "south"], name="sorts").wait()
    assert usage_lines(agents)[2:8] == [
        "lead general-purpose 3 3,300 2 0% $3,300.00",
        "· part general-purpose 1 1,100 4 0% $1,100.00",
        "sorts general-purpose 2 2,200 8 0% $2,200.00",
        "· 0: north general-purpose 1 1,100 4 0% $1,100.00",
        "· 1: south general-purpose 1 1,100 4 0% $1,100.00",
        "Total 5 5,500 10 0% $5,500.00",
    ]
    assert tree_of(agents).figures[-2:] == ["$0.00", "$5,500.00 since the kernel started"]

    later = make_agents(model="sonnet", prices=PRICES)
    run = later.spawn("Lead it.", name="lead")
    assert usage_lines(later)[2] == "lead general-purpose, replayed 0 3,300 2 0% $0.00"
    run.tell("And then?").wait()
    assert "Total 1 1,100 2 0% $1,100.00" in usage_lines(later)
    assert tree_of(later).figures[-1] == "$1,100.00"
    assert "$1,100.00" in card(run)
    assert "originally" not in card(run)

    replay = make_agents(model="sonnet", prices=PRICES).spawn("Lead it.", name="lead")
    replay.tell("And then?").wait()
    assert "originally $1,100.00" in card(replay)
    assert "nothing was spent now" in card(replay)

    replay = make_agents(model="sonnet", prices=PRICES).spawn("Lead it.", name="lead")
    replay.children[0].tell("Go on.").wait()
    assert "$4,400.00, of which $1,100.00 is new" in card(replay)
    assert "one of its agents was resumed since" in card(replay)


def test_a_live_batch_stays_listed_when_some_of_its_items_are_launched_again(make_agents, api):
    api.on("Sort", Turn([text("Sorted.")], hold=threading.Event()))
    agents, items = make_agents(max_concurrent=2), {f"s{n:02}": n for n in range(8)}
    whole = agents.spawn_each("Sort it.", items)
    few = agents.spawn_each("Sort it.", dict(list(items.items())[:3]))
    assert agents.runs.launched == [whole, few]
    assert len({row.entry.id for row in tree_of(agents).rows}) == 2
    assert sum(int(figure.split()[0]) for figure in tree_of(agents).figures[:-2]) == 8
    again = agents.spawn_each("Sort it.", items)
    assert agents.runs.launched == [again]
    api.wait_for(1)
    again.stop()
    assert {run.status for run in whole} == {"stopped"}
    assert len(api.requests) <= 2


def test_a_resumed_child_of_a_finished_lead_is_listed_awaited_and_stopped(agents, api):
    api.on("Lead", [DELEGATE], "Done.")
    api.on("share", "Did it.", Turn([text("More.")], hold=threading.Event()))
    lead = agents.spawn("Lead it.")
    lead.wait()
    child = lead.children[0].tell("Go on.")
    api.wait_for(2, "share")
    replay = agents.spawn("Lead it.")
    assert agents.runs.launched == [lead, replay]
    assert not has_ended(lead, 0)
    lead.stop()
    assert (lead.status, child.status, child.error) == ("done", "stopped", "You stopped it.")


def test_a_call_that_is_stopped_before_any_reply_is_owned_up_to(agents, api):
    released = threading.Event()
    api.on("Sort", lambda _: released.wait(60) and "Sorted.")
    run = agents.spawn("Sort it.")
    api.wait_for(1)
    run.stop()
    released.set()
    assert usage_lines(agents)[-1].startswith("The total leaves out 1 call that ended before")


def test_a_batch_says_how_many_of_its_items_were_replayed(agents):
    agents.spawn_each("Sort it.", ["north"]).wait()
    mixed = card(agents.spawn_each("Sort it.", ["north", "south", "west"]).wait())
    assert "1 replayed, 2 fresh" in mixed
    assert "REPLAYED" not in mixed
    assert "3 done; 1 replayed, 2 fresh" in tree_of(agents).rows[0].detail
    assert "REPLAYED" in card(agents.spawn_each("Sort it.", ["north", "south", "west"]))


def test_an_item_is_found_by_what_its_row_calls_it(agents, api, orders):
    api.on("Fail", Turn([], faults=[(401, {"type": "x", "message": "invalid x-api-key"})]))
    stores = agents.spawn_each("Fail now.", {"s07": 1}, name="stores").wait()
    sides = agents.spawn_each("Sort it.", ["north", "south", "south"]).wait()
    months = agents.spawn_each("Sum it.", orders.revenue.groupby(orders.month)).wait()
    pairs = agents.spawn_each("Pair it.", {("north", 2): 1}).wait()
    assert (stores["s07"], sides["north"], sides["2"]) == (stores[0], sides[0], sides[-1])
    assert (months["3"], pairs["north", 2], pairs["north, 2"]) == (months[1], pairs[0], pairs[0])
    assert "0: north" in card(sides)
    for batch, key, kind, message in [
        (stores, "s7", KeyError, "Did you mean 's07'"),
        (sides, "south", nbs.InputError, "2 items go by 'south'"),
        (months, 3, IndexError, r'For the key, write \["3"\]'),
    ]:
        with pytest.raises(kind, match=message):
            batch[key]
    entries = list(map(entry_of, agents.runs.launched))
    assert matching(entries, " S07") == matching(entries, "api-key") == [stores[0].id]
    assert matching(entries, "south") == [run.id for run in sides[1:]]
    assert "401: invalid x-api-key. Check the key" in stores[0].error


def test_a_run_says_in_plain_words_that_its_process_ended(make_agents, api):
    api.on("Sort", Turn([text("Sorted.")], hold=threading.Event()))
    run = make_agents().spawn("Sort it.")
    subagents._close_all()
    assert "Partial: this run was stopped. Its kernel was shut down or restarted" in card(run)
