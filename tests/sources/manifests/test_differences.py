import pytest

from e2e.harness.manifests import ingress, nginx, service

AUTH = nginx(auth_type="basic", auth_secret="users")
REGEX = nginx(use_regex="true")


def test_another_ingresss_regex_mode_is_named_on_that_host_alone(reviewed) -> None:
    it = reviewed(
        ingress("admin", {"Exact a.test/admin": "web"}),
        ingress("api", {"ImplementationSpecific a.test/v[0-9]": "web"}, annotations=REGEX),
        ingress("root", {"a.test/": "web"}),
        ingress("guarded", {"a.test/private": "web"}, annotations=AUTH),
        ingress("apart", {"Exact b.test/admin": "web"}),
    )
    assert "Ingress team-a/api did so" in it.said("admin")
    assert 'no longer takes "/ADMIN" or "/admin/x"' in it.said("admin")
    assert "guards" not in it.said("admin")
    assert len(it.objects["guarded"].findings) == 1
    assert "without this one's guards" in it.said("guarded")
    assert (it.statuses["root"], it.statuses["apart"]) == ("works", "works")


def test_the_redirect_to_a_trailing_slash_is_named_unless_the_bare_path_is_declared(
    reviewed,
) -> None:
    it = reviewed(
        ingress("prefix", {"a.test/abc/": "web"}),
        ingress("exact", {"Exact b.test/abc/": "web"}),
        ingress("both", {"Exact c.test/abc/": "web", "Exact c.test/abc": "web"}),
    )
    assert '301; Fairkeel serves it; "/abc" went to "/abc/"' in it.said("prefix")
    assert "301; Fairkeel leaves it to other routes" in it.said("exact")
    assert it.statuses["both"] == "works"


@pytest.mark.parametrize("wider", ["*.a.test/x", "/x"])
def test_a_host_with_no_root_falls_through_to_wider_rules(reviewed, wider) -> None:
    it = reviewed(
        ingress("wide", {wider: "web"}),
        ingress("part", {"one.a.test/api": "web"}),
        ingress("whole", {"two.a.test/api": "web", "two.a.test/": "web"}),
    )
    assert "go on to wildcard and hostless rules" in it.said("part")
    assert "in Ingress team-a/wide" in it.said("part")
    assert (it.statuses["wide"], it.statuses["whole"]) == ("works", "works")


def test_a_default_backend_beside_rules_differs_only_while_it_takes_other_hosts(reviewed) -> None:
    def shop():
        return ingress("shop", {"a.test/api": "web"}, default="web")

    assert "hosts that no Ingress names" in reviewed(shop()).said("shop")
    assert reviewed(shop(), ingress("all", default="web")).statuses["shop"] == "works"


def test_authentication_is_said_to_cover_acme_challenges_only_where_it_does(reviewed) -> None:
    it = reviewed(
        ingress("root", {"a.test/": "web"}, annotations=AUTH),
        ingress("solver", {"Exact b.test/.well-known/acme-challenge/x": "web"}, annotations=AUTH),
        ingress("part", {"c.test/admin": "web"}, annotations=AUTH),
    )
    assert "if this backend answers ACME challenges itself" in it.said("root")
    assert "certificates cannot be renewed" in it.said("solver")
    assert "acme" not in it.said("part")


def test_a_canary_from_another_namespace_is_unsupported(reviewed) -> None:
    canary = nginx(canary="true", canary_weight="10")
    it = reviewed(
        ingress("main", {"a.test/": "web"}),
        ingress("far", {"a.test/": "new"}, "team-b", annotations=canary),
        ingress("near", {"a.test/": "new"}, annotations=canary),
    )
    assert it.statuses["far"] == "unsupported"
    assert "the main one is Ingress team-a/main" in it.said("far")
    assert it.statuses["near"] in ("works", "differs")


def test_a_conflict_passes_and_a_tie_that_changes_sides_is_named(reviewed) -> None:
    first, twin, late = (ingress(name, {"a.test/": name}) for name in "abc")
    for each in (first, twin):
        each["metadata"]["creationTimestamp"] = "2000-01-01T00:00:00Z"
    it = reviewed(first, twin, late)
    assert "ingress-nginx served this one" in it.said("b")
    assert "ingress-nginx" not in it.said("c")
    assert it.statuses == {"a": "works", "b": "differs", "c": "differs"}


def test_what_one_ingress_used_to_decide_for_another_is_named(reviewed) -> None:
    it = reviewed(
        ingress("old", {"a.test/": "web"}, annotations=nginx(load_balance="ewma")),
        ingress("new", {"b.test/": "web"}),
        ingress("snippet", {"c.test/": "c"}, annotations=nginx(server_snippet="deny all;")),
        ingress("beside", {"c.test/x": "c"}),
    )
    assert "the oldest is Ingress team-a/old" in it.said("new")
    assert "server-snippet of Ingress team-a/snippet may guard" in it.said("beside")
    assert it.statuses["beside"] == "closed"


def test_an_app_protocol_differs_unless_an_annotation_overrules_it(reviewed) -> None:
    it = reviewed(
        service("web", ports=[{"port": 80, "appProtocol": "https"}]),
        ingress("plain", {"a.test/": "web"}),
        ingress("told", {"b.test/": "web"}, annotations=nginx(backend_protocol="HTTPS")),
    )
    assert "Service team-a/web gets https" in it.said("plain")
    assert "appProtocol" not in it.said("told")
