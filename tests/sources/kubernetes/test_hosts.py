"""What one Ingress does to another's routes: aliases, twins, app-root and canaries."""

import pytest

from e2e.harness.manifests import flow_policy, ingress, nginx, service

WEB, API, NEXT = service("web"), service("api"), service("next")
ALIASED = ingress("web", {"a.test/": "web"}, annotations=nginx(server_alias="b.test"))


def canary(name, routes, ns="team-a", **more):
    annotations = nginx(canary="true", canary_weight="10")
    return ingress(name, routes, ns, annotations=annotations, **more)


def test_an_alias_has_the_whole_host_until_it_is_declared(world):
    closed = ingress("admin", {"a.test/admin": "web"}, annotations=nginx(configuration_snippet="x"))
    it = world(WEB, API, ALIASED)
    it.apply(closed)
    own = {"a.test/": "web.80", "a.test/admin": "closed"}
    assert it.routes() == own | {"b.test/": "web.80", "b.test/admin": "closed"}

    it.apply(ingress("api", {"b.test/api": "api"}))
    assert (it.routes(), it.reasons()) == (own | {"b.test/api": "api.80"}, ["Conflict"])


def test_a_closed_ingress_keeps_its_alias_from_a_wider_route(world):
    annotations = nginx(server_alias="b.test", server_snippet="x", app_root="/app")
    closed = ingress("web", {"a.test/": "web"}, annotations=annotations)
    it = world(WEB, API, ingress("api", {"/": "api"}), closed)
    assert it.routes() == {"/": "api.80", "a.test/": "closed", "b.test/": "closed"}


@pytest.mark.parametrize("theirs", ["*.test/", "a.test/theirs"])
@pytest.mark.parametrize("exclusive", [False, True])
def test_exclusive_hosts_holds_for_an_alias_and_for_its_source(world, theirs, exclusive):
    older = ingress("web", {theirs: "web"}, "team-b")
    it = world(WEB, older, ALIASED, exclusive_hosts=exclusive)
    assert ("b.test/" in it.routes()) != exclusive
    assert ("server-alias" in it.said()) == exclusive


@pytest.mark.parametrize("names", [["a.test"], ["a.test", "www.a.test"]])
def test_an_alias_gets_the_certificate_and_a_twin_only_one_that_covers_it(world, secret, names):
    annotations = nginx(server_alias="b.test", from_to_www_redirect="true")
    it = world(WEB, ingress("web", {"a.test/": "web"}, tls={"s": []}, annotations=annotations))
    it.apply(secret("s", *names))
    assert it.routes()["www.a.test/"] == "redirect"
    assert it.config.certificates.keys() == {*names, "b.test"}


def test_another_namespaces_alias_gets_no_certificate(world, secret):
    owner = ingress("web", {"a.test/x": "web"}, "team-b", tls={"s": []})
    it = world(WEB, secret("s", "a.test", ns="team-b"), owner, ALIASED)
    assert ("b.test/" in it.routes(), list(it.config.certificates)) == (True, ["a.test"])


def test_aliases_cannot_multiply_a_hosts_paths_without_bound(world):
    aliases = nginx(server_alias=",".join(f"{n}.test" for n in range(101)))
    it = world(WEB, ingress("web", {f"a.test/{n}": "web" for n in range(100)}, annotations=aliases))
    assert (len(it.routes()), it.reasons()) == (100, ["TooLarge"])


def test_app_root_covers_aliases_and_gives_way_to_an_exact_path(world):
    root = ingress("root", {"a.test/app": "web"}, annotations=nginx(app_root="/app"))
    it = world(WEB, API, ALIASED, root)
    assert [it.routes()[f"Exact {host}.test/"] for host in "ab"] == ["redirect"] * 2
    it.apply(ingress("api", {"Exact a.test/": "api"}))
    assert [it.routes()[f"Exact {host}.test/"] for host in "ab"] == ["api.80"] * 2


def test_an_ingress_that_redirects_needs_no_service_and_no_path(world):
    moved = nginx(permanent_redirect="https://new.test")
    whole = ingress("whole", {"b.test/": "absent"}, annotations=moved)
    del whole["spec"]["rules"][0]["http"]
    it = world(ingress("web", {"a.test/old": "absent"}, annotations=moved), whole)
    assert it.routes() == {"a.test/old": "redirect", "b.test/": "redirect"}
    assert (it.config.backends, it.translation.notebook.problems()) == ({}, ())


def test_the_oldest_canary_joins_the_rule_as_it_is_written(world):
    path, route = "a.test/api/(.*)", "Regex a.test(?i)/api/(.*)"
    it = world(WEB, API, NEXT, first := canary("first", {path: "next"}))
    assert (it.routes(), it.reasons("first")) == ({}, ["NoMainIngress"])

    main = ingress("web", {path: "web", "a.test/": "web"}, annotations=nginx(use_regex="true"))
    it.apply(main, canary("second", {path: "api"}))
    assert it.routes() == {route: "web.80", "a.test/": "web.80"}
    assert it.filters(route)["canary"]["backend"] == "team-a.next.80"
    assert "canary" not in it.filters("a.test/")
    assert (it.reasons("first"), it.reasons("second")) == ([], ["Conflict"])

    it.delete(first)
    assert it.filters(route)["canary"]["backend"] == "team-a.api.80"


def test_a_canary_cannot_join_another_namespace_or_name_other_limits(world):
    it = world(WEB, NEXT, flow_policy("own", seats=1), ingress("web", {"a.test/": "web"}))
    it.apply(canary("far", {"a.test/": "web"}, "team-b"))
    it.apply(canary("limited", {"a.test/": "next"}, flow_policy="own"))
    assert list(it.config.backends) == ["team-a.web.80"]
    assert (it.reasons("far", "team-b"), it.reasons("limited")) == (["NoMainIngress"], ["Conflict"])


def test_a_canarys_backend_has_the_mains_settings_and_its_own_balancing(world):
    main = ingress("web", {"a.test/": "web"}, read_timeout="7s", load_balance="ewma")
    it = world(WEB, main, canary("next", {"a.test/": "next:http"}, load_balance="round_robin"))
    it.apply(NEXT)
    assert it.filters("a.test/")["canary"]["backend"] == "team-a.next.80"
    backend = it.backend("next.80")
    assert (backend.timeouts.read_s, backend.algorithm) == (7, "round_robin")


@pytest.mark.parametrize(("behavior", "follows"), [("sticky", True), ("legacy", False)])
def test_a_canary_decides_whether_the_mains_sessions_stay_on_their_side(world, behavior, follows):
    annotations = nginx(canary="true", canary_weight="10", affinity_canary_behavior=behavior)
    main = ingress("web", {"a.test/": "web"}, annotations=nginx(affinity="cookie"))
    it = world(WEB, NEXT, main, ingress("next", {"a.test/": "next"}, annotations=annotations))
    assert it.filters("a.test/")["affinity"]["follow_canary"] == follows
