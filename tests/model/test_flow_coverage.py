"""Holds the proofs against a plain matcher, over every request of a small world."""

import random
import re
from ipaddress import ip_address, ip_network
from itertools import product

from fairkeel.model.config import Entry, HeaderTest
from fairkeel.model.flow.coverage import Requests

WORLD = list(
    product(
        ["GET", "GETS", "PUT"],
        ["a.test", "x.a.test", "y.a.test", "z.x.a.test", "test"],
        ["/", "/a", "/a/b", "/ab"],
        map(ip_address, ["10.0.0.1", "10.1.0.1", "11.0.0.1", "a00::1"]),
        [[], [""], ["p"], ["q"], ["p, q"], ["p", "q"]],
    )
)
HEADER_TESTS = [
    *(HeaderTest("h", equals=frozenset(it)) for it in ([], [""], ["p"], ["q"], ["p", "q"])),
    *(HeaderTest("h", contains=frozenset(it)) for it in (["p"], ["q"], ["p", "q"])),
    *(HeaderTest("h", regex=it) for it in ("p", "^$")),
    *(HeaderTest("h", present=it) for it in (True, False)),
]


def passes(test: HeaderTest, lines: list[str]) -> bool:
    if test.present is not None:
        return test.present == bool(lines)
    if test.regex is not None:
        return any(re.search(test.regex, line) for line in lines)
    if test.contains is not None:
        return any(part.strip() in test.contains for line in lines for part in line.split(","))
    return any(line in test.equals for line in lines)


def matches(entry: Entry, request) -> bool:
    method, host, path, address, lines = request
    return (
        (entry.methods is None or method in entry.methods)
        and (entry.hosts is None or bool({host, "*." + host.partition(".")[2]} & entry.hosts))
        and (entry.prefixes is None or any(f"{path}/".startswith(f"{p}/") for p in entry.prefixes))
        and (entry.path_regex is None or bool(re.search(entry.path_regex, path)))
        and (entry.ranges is None or any(address in network for network in entry.ranges))
        and all(passes(test, lines) for test in entry.headers)
        and not (entry.negated and matches(entry.negated, request))
    )


def random_entry(rng: random.Random) -> Entry:
    def some(*values):
        size = rng.choices([0, 1, 2], [1, 20, 10])[0]
        return frozenset(rng.sample(values, size)) if rng.random() < 0.25 else None

    return Entry(
        methods=some("GET", "GETS", "PUT"),
        hosts=some("a.test", "x.a.test", "z.x.a.test", "test", "*.test", "*.a.test"),
        prefixes=some("", "/a", "/a/b", "/ab"),
        path_regex=rng.choice(["b$", "^/a"]) if rng.random() < 0.1 else None,
        ranges=some(*map(ip_network, ["0.0.0.0/0", "10.0.0.0/8", "10.0.0.0/16", "a00::/8"])),
        headers=(rng.choice(HEADER_TESTS),) if rng.random() < 0.35 else (),
        negated=random_entry(rng) if rng.random() < 0.35 else None,
    )


def test_every_proof_is_true() -> None:
    rng = random.Random(1)
    cases = [
        (entry, Requests(entry), {i for i, request in enumerate(WORLD) if matches(entry, request)})
        for entry in dict.fromkeys(random_entry(rng) for _ in range(600))
    ]
    empty = [(entry, matched) for entry, requests, matched in cases if requests.is_empty]
    assert len(empty) > 20
    assert [entry for entry, matched in empty if matched] == []

    proofs = 0
    for (wide, outer, all_of), (narrow, inner, some_of) in product(cases, cases):
        if some_of and outer.covers(inner):
            proofs += 1
            assert some_of <= all_of, (wide, narrow)
    assert proofs > 2000
