from hypothesis import given, settings
from hypothesis import strategies as st

from e2e.harness.manifests import ingress, nginx, service
from fairkeel.sources.kubernetes.annotations import NGINX, describe, read_annotations
from fairkeel.sources.kubernetes.annotations.table import ANNOTATIONS, KEYS, THEIR_ROWS
from fairkeel.sources.kubernetes.configmap import read_configmap
from scripts import make_annotations

# Turns on every group, so that each row is read.
ALL_ON = nginx(
    rewrite_target="/",
    permanent_redirect="/",
    temporal_redirect="/",
    affinity="cookie",
    auth_type="basic",
    auth_secret="users",
    auth_url="http://a.test",
    auth_signin="/in",
    auth_cache_key="$host",
    auth_tls_secret="ca",
    limit_rps="1",
    enable_cors="true",
)
PIECES = ["true", "off", "0", "200", "5m", "/", "$", "$host", "http://", "a.test", "::1", "*"]
TEXT = st.lists(st.sampled_from([*PIECES, *" ,;:{}\"'\n"]) | st.text(max_size=2), max_size=4)


def test_the_manual_is_fresh():
    page = make_annotations.PAGE.read_text(encoding="utf-8")
    assert page == make_annotations.render(), "run `make annotations`"


def test_each_name_has_one_row_which_follows_those_that_it_needs():
    assert sum(len(row.names) for row in THEIR_ROWS) == len(ANNOTATIONS)
    assert sum(len(row.keys) for row in THEIR_ROWS) == len(KEYS)
    earlier = set()
    for row in THEIR_ROWS:
        assert set(row.needs) <= earlier, row.label
        assert row.how or row.support == "same", row.label
        earlier.add(row.label)


def test_none_is_ignored_silently():
    plain = read_annotations(ALL_ON)
    for name in ANNOTATIONS:
        reading = read_annotations(ALL_ON | {NGINX + name: "\x00"})
        assert NGINX + name in {it.field for it in reading.notes}, name
    assert plain.notes == []
    assert {it.field for it in read_configmap(dict.fromkeys(KEYS, "\x00")).notes} == set(KEYS)


@settings(derandomize=True, deadline=None, database=None, max_examples=25)
@given(text=TEXT.map("".join))
def test_any_text_in_any_row_is_read_or_refused_as_the_table_says(text):
    for name in ANNOTATIONS:
        reading = read_annotations(ALL_ON | {NGINX + name: text})
        assert all(it.message.isprintable() for it in reading.notes)
        if any(it.field == NGINX + name and it.severity == "error" for it in reading.notes):
            assert reading.closed
            assert describe(NGINX + name, text).closes
    assert all(it.message.isprintable() for it in read_configmap(dict.fromkeys(KEYS, text)).notes)


def test_the_solver_of_cert_manager_is_served_and_raises_no_event(world):
    path = "Exact a.test/.well-known/acme-challenge/token"
    annotations = nginx(whitelist_source_range="0.0.0.0/0,::/0")
    it = world(service("web"), ingress("web", {path: "web"}, annotations=annotations))
    assert (it.routes(), it.notes()) == ({path: "web.80"}, [])
