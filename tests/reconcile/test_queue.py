import asyncio
import gc
import weakref
from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from fairkeel.reconcile.queue import Queue

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@dataclass(frozen=True)
class Key:
    namespace: str
    name: object


class Clock:
    now = 0

    def __call__(self):
        return self.now


def drain(queue):
    taken = []
    while (key := queue.take()) is not None:
        taken.append(key)
        queue.done(key)
    return taken


class Model:
    """Flat: each group and key has a ticket, and the lowest tickets along the path go first."""

    def __init__(self):
        self.now = self.counter = 0
        self.ready, self.waiting, self.tickets, self.busy, self.failures = {}, {}, {}, {}, Counter()

    def ticket(self):
        self.counter += 1
        return self.counter

    def places(self, key):
        return [(self.ready[key], key[:length]) for length in range(1, len(key) + 1)]

    def enter(self, key, priority):
        self.ready[key] = priority
        used = {place for each in self.ready for place in self.places(each)}
        self.tickets = {place: it for place, it in self.tickets.items() if place in used}
        for place in self.places(key):
            self.tickets.setdefault(place, self.ticket())

    def advance(self, seconds):
        self.now += seconds
        for key, (due, _, priority) in sorted(self.waiting.items(), key=lambda item: item[1]):
            if due <= self.now:
                del self.waiting[key]
                self.enter(key, priority)

    def add(self, key, priority, delay):
        if key in self.ready:
            return self.enter(key, max(priority, self.ready[key]))
        asked = (self.now + delay, self.ticket(), priority)
        earlier = self.waiting.get(key, asked)
        self.waiting[key] = (*min(asked, earlier)[:2], max(priority, earlier[2]))
        self.advance(0)

    def take(self):
        free = [key for key in self.ready if key not in self.busy]
        if not free:
            return None
        key = min(free, key=lambda it: (-self.ready[it], *map(self.tickets.get, self.places(it))))
        places = self.places(key)
        self.busy[key] = self.ready.pop(key)
        used = {place for each in self.ready for place in self.places(each)}
        for place in places:
            del self.tickets[place]
            if place in used:
                self.tickets[place] = self.ticket()
        return key

    def finish(self, key, failed):
        priority = self.busy.pop(key)
        if failed:
            self.add(key, priority, min(2 ** self.failures[key], 4))
        self.failures[key] = self.failures[key] + 1 if failed else 0


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.model = Model()
        self.queue = Queue(
            lambda key: key[:-1], first_retry_s=1, longest_retry_s=4, clock=lambda: self.model.now
        )

    @rule(
        additions=st.lists(
            st.tuples(
                st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), st.sampled_from("12")),
                st.integers(0, 2),
                st.sampled_from([0, 0, 1, 3]),
            ),
            max_size=6,
        )
    )
    def add(self, additions):
        for key, priority, delay in additions:
            self.model.add(key, priority, delay)
            self.queue.add(key, priority, delay_s=delay)

    @rule(count=st.integers(1, 3))
    def take(self, count):
        for _ in range(count):
            assert self.queue.take() == self.model.take()

    @precondition(lambda self: self.model.busy)
    @rule(data=st.data(), failed=st.booleans())
    def finish(self, data, failed):
        key = data.draw(st.sampled_from(sorted(self.model.busy)))
        self.model.finish(key, failed)
        (self.queue.retry if failed else self.queue.done)(key)

    @rule(seconds=st.integers(1, 3))
    def wait(self, seconds):
        self.model.advance(seconds)

    @invariant()
    def each_key_is_pending_once(self):
        assert len(self.queue) == len(self.model.ready) + len(self.model.waiting)


TestAgainstAPlainModel = Machine.TestCase
TestAgainstAPlainModel.settings = SEEDED


@SEEDED
@given(backlog=st.integers(1, 200), churn=st.integers(0, 5), others=st.integers(1, 5))
def test_a_churning_namespace_gets_one_turn_in_each_round(backlog, churn, others):
    queue = Queue()
    for index in range(backlog):
        queue.add(Key("busy", index))
    quiet = {Key(f"quiet-{index}", 0) for index in range(others)}
    for key in quiet:
        queue.add(key)
    for turn in range(others + 1):
        queue.done(key := queue.take())
        quiet.discard(key)
        for index in range(churn):
            queue.add(Key("busy", (turn, index)))
    assert not quiet


def test_a_key_added_again_keeps_the_higher_priority():
    queue, (raised, kept, plain) = Queue(), (Key("a", name) for name in "xyz")
    for key, priority in [(plain, 1), (raised, 0), (kept, 2), (raised, 3), (kept, 0)]:
        queue.add(key, priority)
    assert drain(queue) == [raised, kept, plain]


def test_a_key_in_progress_blocks_nobody_and_costs_its_namespace_no_turn():
    queue, held = Queue(), Key("a", 1)
    queue.add(held)
    assert queue.take() == held
    for key in (held, Key("b", 1), Key("c", 1)):
        queue.add(key)
    assert queue.take() == Key("b", 1)
    queue.done(held)
    assert drain(queue) == [held, Key("c", 1)]


def test_back_off_doubles_to_a_limit_and_ends_with_success():
    clock, key, waits = Clock(), Key("a", 1), []
    queue = Queue(first_retry_s=1, longest_retry_s=5, clock=clock)
    for failures in (5, 2):
        queue.add(key)
        queue.take()
        for _ in range(failures):
            queue.retry(key)
            since = clock.now
            while queue.take() is None:
                clock.now += 1
            waits.append(clock.now - since)
        queue.done(key)
    assert waits == [1, 2, 4, 5, 5, 1, 2]


def test_idle_keys_and_groups_are_freed():
    clock = Clock()
    queue = Queue(lambda key: (key.namespace, key.name), clock=clock)
    keys = [Key("a", Key("group", index)) for index in range(50)]
    references = [weakref.ref(it) for key in keys for it in (key, key.name)]
    for priority, key in enumerate(keys):
        queue.add(key, delay_s=1000)
        queue.add(key, priority)
        queue.retry(queue.take())
    clock.now += 1
    assert len(drain(queue)) == 50
    del keys, key
    gc.collect()
    assert not any(reference() for reference in references)


@pytest.mark.parametrize("delay_s", [0, 0.01])
async def test_a_waiting_worker_wakes_for_a_new_key_and_for_one_that_is_handed_back(delay_s):
    queue, key = Queue(), Key("a", 1)
    workers = asyncio.as_completed([asyncio.create_task(queue.get()) for _ in range(2)])
    await asyncio.sleep(0)
    queue.add(key, delay_s=delay_s)
    assert await next(workers) == key
    queue.add(key)
    await asyncio.sleep(0)
    assert len(queue) == 1
    queue.done(key)
    assert await next(workers) == key
