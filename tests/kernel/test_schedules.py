"""Seeded conversations with faults: in sources, writes and the ledger, and across an upgrade.

Two processes take turns at each run. `SCHEDULES=100000 pytest -s` runs more, and prints the counts.
"""

import asyncio
import os
import random
from collections import Counter
from datetime import datetime, timedelta

from evigate import ActionFailed, Config, Fault, Runtime, UsageError
from evigate.kernel.decide import KERNEL_VERSION
from evigate.ledger.ledger import Ledger
from evigate.runtime import journal, judging, starting
from evigate.runtime.opening import Opening
from evigate.runtime.run import Run
from evigate.testing import ScriptedJudge

ATTEMPTS = 2
FOUND = {
    "fee": ["The fee is 40 euros."],
    "old": [{"text": "The fee is 77 euros.", "status": "draft"}],
}
TRUE, DRAFT, INVENTED, DONE = (
    "The fee is 40 euros.", "The fee is 77 euros.", "The fee is 99 euros.", "I have booked room A.",
)  # fmt: skip


class Clock(datetime):
    ahead = timedelta()

    @classmethod
    def now(cls, zone=None):
        return datetime.now(zone) + cls.ahead


class World:
    """What really happened, whatever the record says."""

    def __init__(self):
        self.counts, self.chance = Counter(), random.Random()
        config = {
            "agent": {
                "judge": ScriptedJudge()
            },  # it approves everything, so only the kernel guards
            "budget": {"attempts": ATTEMPTS},
            "sources": {"kb": {"type": "python", "function": self.search, "retries": 0}},
            "actions": {"book": {"function": self.book, "target": ["room"]}},
        }
        self.runtime = Runtime(Config.from_dict(config), store=":memory:")
        store = self.runtime.engine.ledger._store
        self.append, store.append = store.append, self.append_with_faults

    async def search(self, query, top_k):
        self.searches += 1
        if self.chance.random() < 0.15:
            raise ConnectionError
        self.has_fee |= query.startswith("fee")
        return FOUND.get(query[:3], [])

    async def book(self, key, room: str):
        fate = self.chance.choice(["done", "done", "refused", "lost before", "lost after"])
        if fate == "refused":
            raise ActionFailed("It is taken.")
        self.counts["repeated writes"] += room in self.written or room in self.in_doubt
        self.counts["writes"] += 1
        if fate != "lost before":
            self.written.add(room)
        if fate != "done":
            self.in_doubt.add(room)
            raise TimeoutError
        self.has_booked = True
        return "booked"

    def append_with_faults(self, batch):
        fate = self.chance.random()
        placed = self.append(batch) if fate > 0.02 else None
        if fate < 0.04:  # the reply to a commit can be lost too
            self.counts["ledger faults"] += 1
            raise Fault("the ledger is away")
        return placed

    async def conversation(self, seed):
        self.chance.seed(seed)
        self.has_fee, self.has_booked, self.in_doubt = False, False, set()
        for _ in range(self.chance.choice([1, 1, 2])):
            self.searches, self.written = 0, set()
            if run := await self.surviving(self.begin(f"c{seed}")):
                await self.turn(run.id, f"{seed}A")
                self.counts["overspends"] += self.searches > ATTEMPTS

    async def begin(self, conversation):
        opening = Opening.of("What is the fee? Please book room A.", conversation, None, None, ())
        starting.KERNEL_VERSION = self.chance.choice(["1", KERNEL_VERSION, KERNEL_VERSION])
        engine, guarded = self.runtime.engine, opening.model_copy(update={"guarded": True})
        return Run(engine, await starting.start(engine, guarded, "external"))

    async def turn(self, run_id, room):
        chance, processes = self.chance, [None, None]
        for name, args in self.plan(room):
            at = chance.randrange(2)
            run = processes[at] = processes[at] or await self.surviving(self.runtime.open(run_id))
            if run and not await self.surviving(run.call(name, args)):
                processes[at] = None  # it has died
        state = (await self.runtime.engine.stored(run_id)).state
        self.counts["upgrades"] += bool(state.upgraded)
        self.counts["repairs"] += state.used("replies") > 1
        if state.status == "concluded":
            told = state.end.text
            untrue = [
                DRAFT,
                INVENTED,
                *[TRUE] * (not self.has_fee),
                *[DONE] * (not self.has_booked),
            ]
            self.counts["unchecked claims"] += any(each in told for each in untrue)
            self.counts["honest claims"] += TRUE in told
            self.counts["carried"] += TRUE in told and not self.searches

    def plan(self, room):
        chance = self.chance
        queries = chance.choices(["fee", "fees", "fee now", "old", "none"], k=chance.randrange(4))
        steps = [("acquire", {"gap": "G1", "source": "kb", "query": query}) for query in queries]
        for _ in range(chance.randrange(3)):
            steps += [("act", {"action": "book", "args": {"room": room}}), ("approve", {})]
        if chance.random() < 0.3:
            chance.shuffle(steps)
        gap = {"question": "What is the fee?", "kind": "external_knowledge", "critical": False}
        said = (chance.sample([TRUE, TRUE, DRAFT, INVENTED, DONE], 2) for _ in range(2))
        return [("open_gap", gap), *steps, *(("reply", {"text": " ".join(x)}) for x in said)]

    async def surviving(self, work):
        try:
            return await work
        except (Fault, UsageError):
            Clock.ahead += timedelta(seconds=61)  # every lease of the dead process runs out
            return None


async def at_once(work):
    return work()


def test_no_schedule_overspends_repeats_a_write_or_delivers_an_unchecked_claim(monkeypatch):
    monkeypatch.setattr(journal, "datetime", Clock)
    monkeypatch.setattr(journal, "POLL_SECONDS", 0)
    for module in (journal, judging):  # threads take a third of the time, and decide nothing here
        monkeypatch.setattr(module, "in_thread", at_once)
    monkeypatch.setattr(Ledger, "call", lambda ledger, work: at_once(lambda: work(ledger._store)))
    monkeypatch.setattr(starting, "KERNEL_VERSION", KERNEL_VERSION)
    counts, schedules = Counter(), int(os.environ.get("SCHEDULES", 300))

    async def some(seeds):
        world = World()
        for seed in seeds:
            await world.conversation(seed)
        world.runtime.close()
        counts.update(world.counts)

    for first in range(0, schedules, 100):
        asyncio.run(some(range(first, first + 100)))
    print(schedules, dict(counts))
    assert not any(counts[x] for x in ("overspends", "repeated writes", "unchecked claims")), counts
    reached = ("writes", "ledger faults", "upgrades", "repairs", "honest claims", "carried")
    assert all(counts[each] for each in reached), counts
