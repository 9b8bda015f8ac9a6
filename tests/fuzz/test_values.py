"""The parsers of single values, and whether the proxy reads their results as they are meant."""

from decimal import Decimal
from urllib.parse import quote

import pytest

from fairkeel.model.address import parse_address, parse_host
from fairkeel.model.build import build
from fairkeel.model.filters.values import parse_value
from fairkeel.model.matching import parse_route_host, parse_route_path
from fairkeel.model.networks import parse_network, render_networks
from fairkeel.model.regex import count_groups
from fairkeel.model.snapshot import render
from fairkeel.model.units import parse_duration, parse_size
from fairkeel.store.url import parse_redis_url
from tests.fuzz import texts
from tests.fuzz.effort import fuzzed, note

BATCH = 25


def accepted(rng, parse, make):
    """Texts with their results. Any other must be refused by a message that fits on a line."""
    for _ in range(BATCH):
        text = texts.perhaps_damaged(rng, make(rng))
        note(text)
        try:
            result = parse(text)
        except ValueError as error:
            refusal = error
        else:
            yield text, result
            continue
        assert type(refusal) is ValueError  # a library's own error is not written for users
        assert str(refusal).isprintable()
        assert 0 < len(str(refusal)) < 2000


def spell_value(parts):
    def spell(part):
        if isinstance(part, str):
            return part.replace("$", "$$")
        ((kind, name),) = part.items()
        return f"${{{name}}}" if kind == "var" else f"${{{kind}_{name}}}"

    return "".join(map(spell, parts))


@pytest.mark.parametrize(
    ("parse", "make", "spell"),
    [
        (parse_address, texts.address, str),
        (parse_host, texts.host, lambda it: it[0]),
        (parse_route_host, texts.route_host, str),
        (parse_route_path, texts.path, quote),
        (parse_network, texts.network, str),
        (parse_duration, texts.duration, lambda it: f"{Decimal(str(it)):.9f}s"),
        (parse_size, texts.size, lambda it: f"{it >> 10}k" if it % 1024 == 0 else str(it)),
        (parse_value, texts.value, spell_value),
    ],
    ids=["address", "host", "route host", "path", "range", "duration", "size", "variables"],
)
@fuzzed(40)
def test_a_canonical_form_is_read_as_itself(parse, make, spell, rng):
    for _, result in accepted(rng, parse, make):
        # Seconds are rounded, and a large unit can make more digits than may be typed.
        if not isinstance(result, int | float):
            assert parse(spell(result)) == result
        elif result < 10**12:
            assert parse(spell(result)) == pytest.approx(result, rel=0, abs=1e-9)


@fuzzed(600)
def test_pcre_compiles_an_accepted_pattern_and_finds_as_many_groups(lua, rng):
    for text, groups in accepted(rng, count_groups, texts.pattern_or_jumble):
        assert lua("groups", text) == groups


@fuzzed(40)
def test_both_sides_give_a_host_one_spelling(lua, rng):
    for text, (host, is_name) in accepted(rng, parse_host, texts.host):
        assert lua("canonical", host) == (None if is_name else host)
        if text.isascii():
            assert lua("canonical", text) == (None if is_name else host)


@fuzzed(40)
def test_both_sides_put_the_same_addresses_in_a_range(lua, rng):
    for _, network in accepted(rng, parse_network, texts.network):
        first = network.network_address
        client = type(first)(int(first) ^ 1 << rng.randrange(first.max_prefixlen))
        counted_as = getattr(client, "ipv4_mapped", None) or client
        is_inside = lua("contains", render_networks({network}), client.packed.hex())
        assert is_inside == (counted_as in network)


@fuzzed(20)
def test_a_request_spelt_like_a_route_reaches_it(lua, rng):
    for text, path in accepted(rng, parse_route_path, texts.path):
        kind = rng.choice(("Exact", "Prefix"))
        route = {"path": text, "pathType": kind, "backend": "a"}
        config, _ = build({"version": 1, "routes": [route], "backends": {"a": {"endpoints": []}}})
        part = render(config).parts["routes"]
        assert lua("normalise", text) == path
        assert lua("is_routed", part, "a.test", text)
        assert lua("is_routed", part, "a.test", f"{text}/x") == (kind == "Prefix")


def redis_url(rng):
    login = rng.choice(("", ":p%40,=&+@", "u%3A:p:%2541@"))
    places = [rng.choice((texts.host, texts.address))(rng) for _ in range(2)]
    query = rng.choice(("", "?sentinel_password=p@/?", "?sentinel_user=u&sentinel_password=%26+"))
    scheme, db = rng.choice(("redis", "rediss")), rng.choice(("", "/", "/2"))
    return rng.choice(
        (
            f"{scheme}://{login}{places[0]}{db}",
            f"{scheme}+sentinel://{login}{','.join(places)}/m%2D1{db}{query}",
            f"unix:///run/a%20b@c{rng.choice(('', '?db=2'))}",
        )
    )


@fuzzed(80)
def test_both_sides_read_a_redis_url_alike(lua, rng):
    def login(ours):
        fields = {"user": ours.username, "password": ours.password}
        return {name: it for name, it in fields.items() if it}

    for _, url in accepted(rng, parse_redis_url, redis_url):
        theirs = lua("redis_url", url.text)
        places = [{"host": str(it).rpartition(":")[0], "port": it.port} for it in url.places]
        assert theirs["places"] == (places or [{"host": f"unix:{url.socket_path}"}])
        assert (theirs.get("master"), theirs["database"]) == (url.master, url.db)
        assert theirs.get("tls", False) == url.tls
        assert theirs["login"] == login(url.login)
        assert theirs.get("sentinel_login", {}) == login(url.sentinel_login)
