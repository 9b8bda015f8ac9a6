import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from e2e.harness import manifests
from e2e.harness.cluster import path_of
from e2e.harness.manifests import endpoint_slice, ingress, nginx, service
from fairkeel.sources.kubernetes import translation
from fairkeel.sources.kubernetes.objects import Key

NAMESPACES, NAMES = st.sampled_from(["team-a", "team-b"]), st.sampled_from(["p", "q"])
HOSTS = st.sampled_from(["a.x.test", "b.x.test", "*.x.test"])
TARGETS = st.sampled_from(["p", "p:http", "q", "q:81"])
ROUTES = st.builds("{}{}".format, HOSTS | st.just(""), st.sampled_from(["/", "/a"]))
# None has an error that a last good version could cover, so history must not matter.
ANNOTATIONS = st.sampled_from(
    [
        {},
        {"fairkeel.io/read-timeout": "1s"},
        nginx(auth_type="basic", auth_secret="users"),
        nginx(canary="true", canary_weight="10"),
        nginx(server_alias="b.x.test,c.x.test", from_to_www_redirect="true", app_root="/a"),
        nginx(rewrite_target="/", default_backend="q", custom_http_errors="404"),
        nginx(permanent_redirect="https://x.test"),
    ]
)
INGRESSES = st.builds(
    ingress,
    NAMES,
    st.dictionaries(ROUTES, TARGETS, max_size=3),
    NAMESPACES,
    default=st.none() | TARGETS,
    tls=st.dictionaries(NAMES, st.lists(HOSTS, max_size=2), max_size=1),
    of=st.sampled_from(["fairkeel", "fairkeel", None]),
    annotations=ANNOTATIONS,
)
OTHERS = st.one_of(
    st.builds(service, NAMES, NAMESPACES),
    st.builds(manifests.external, NAMES, st.just("db.example"), ns=NAMESPACES),
    st.builds(
        endpoint_slice,
        NAMES,
        st.lists(st.sampled_from(["10.0.0.1", "10.0.0.2"])),
        NAMESPACES,
        name=NAMES,
    ),
    st.builds(
        manifests.opaque_secret, st.just("users"), st.just({"auth": "a:{PLAIN}b"}), NAMESPACES
    ),
    st.builds(manifests.ingress_class, default=st.booleans()),
)


@pytest.fixture(scope="module")
def secrets(secret):
    return [secret(name, "*.x.test", ns=ns) for name in "pq" for ns in ("team-a", "team-b")]


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(data=st.data(), exclusive=st.booleans())
def test_any_series_of_changes_ends_where_a_fresh_start_does(world, secrets, data, exclusive):
    options = {"exclusive_hosts": exclusive, "default_certificate": Key("Secret", "team-a", "q")}
    options["default_backend_service"] = Key("Service", "team-b", "q") if exclusive else None
    objects = st.one_of(INGRESSES, INGRESSES.map(dict), OTHERS, st.sampled_from(secrets))
    it, present = world(*secrets, **options), {path_of(each): each for each in secrets}
    for _ in range(8):
        gone = data.draw(st.sets(st.sampled_from([*present, None]), max_size=2)) - {None}
        without = [present.pop(path) for path in sorted(gone)]
        batch = data.draw(st.lists(objects, min_size=1, max_size=3))
        present |= {path_of(each): each for each in batch}
        it.apply(*batch, without=without)

        fresh = world(*present.values(), **options)
        assert it.config == fresh.config
        assert it.translation.notebook.problems() == fresh.translation.notebook.problems()
        assert named_backends(it.config) == it.config.backends.keys() - unused(it.config)


def named_backends(config):
    filters = {each for route in config.routes for each in route.filters}
    named = {name for each in filters for name in json.loads(each.text)["backends"]}
    return named | {route.backend for route in config.routes if route.backend}


def unused(config):
    """That of --default-backend-service stands by."""
    return {"team-b.q_default"} - named_backends(config)


def apps(count):
    for name in (f"app-{index}" for index in range(count)):
        yield service(name)
        yield endpoint_slice(name, ["10.0.0.1"])
        yield ingress(name, {f"{name}.test/": name})


@pytest.mark.parametrize(
    ("change", "steps"),
    [
        (endpoint_slice("app-7", ["10.0.0.2"]), ["endpoints_of"]),
        (endpoint_slice("unused", ["10.0.0.2"]), []),
        (ingress("app-7", {"app-7.test/": "app-7"}) | {"status": {"loadBalancer": {}}}, []),
        (ingress("app-7", {"app-7.test/x": "app-7"}), ["settle_site"]),
        (ingress("app-7", {"app-7.test/": "app-7:81"}), ["settle_site", "wire"]),
        (manifests.opaque_secret("unused", {"auth": "a:{PLAIN}b"}), []),
    ],
)
def test_a_change_costs_what_it_touches(world, monkeypatch, change, steps):
    it, taken = world(*apps(50)), []
    for step in (translation.settle_site, translation.wire, translation.endpoints_of):

        def counted(*arguments, step=step, **options):
            taken.append(step.__name__)
            return step(*arguments, **options)

        monkeypatch.setattr(translation, step.__name__, counted)
    before = it.config

    it.apply(change)

    assert taken == steps
    assert sum(a is b for a, b in zip(before.routes, it.config.routes, strict=True)) >= 49
    assert sum(before.backends.get(name) is each for name, each in it.config.backends.items()) >= 49


def test_nothing_is_left_of_deleted_objects(world, secrets):
    objects = [
        *apps(3),
        *secrets,
        ingress("tls", {"a.x.test/": "absent"}, tls={"p": ["*.x.test"]}, flow_policy="shop"),
        ingress("alias", {"b.test/": "app-1"}, annotations=nginx(server_alias="c.test")),
        ingress("auth", {"d.test/": "p"}, annotations=nginx(auth_type="basic", auth_secret="a")),
        manifests.flow_policy("shop", seats=1),
    ]
    it = world(*objects)
    it.delete(*objects)

    def sizes(holder):
        for value in vars(holder).values():
            if isinstance(value, dict | list | set):
                yield len(value)
            elif hasattr(value, "__dict__") and not callable(value):
                yield from sizes(value)

    assert list(sizes(it.translation)) == list(sizes(world().translation))
