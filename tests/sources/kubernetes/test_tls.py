import pytest

from e2e.harness.manifests import ingress, service
from fairkeel.sources.kubernetes.objects import Key

SERVICES = (service("web"), service("web", "team-b"))


def certificates(world):
    return {
        host: next(name for name in it.names if name.startswith("0-")).removeprefix("0-")
        for host, it in world.config.certificates.items()
    }


def site(name, hosts, tls_hosts=None, ns="team-a"):
    tls = {} if tls_hosts is None else {"tls": tls_hosts}
    routes = {f"{host}/{ns}/{name}": "web" for host in hosts}
    return ingress(name, routes, ns, tls=tls, default=None if routes else "web")


@pytest.fixture
def secrets(secret):
    return [secret("tls", "a.x.test", "*.x.test", ns=ns) for ns in ("team-a", "team-b")]


@pytest.mark.parametrize(
    ("hosts", "tls_hosts", "expected"),
    [
        (["a.x.test", "b.x.test"], ["a.x.test"], ["a.x.test"]),
        (["a.x.test", "b.x.test"], [], ["a.x.test", "b.x.test"]),
        (["a.x.test", "other.test"], ["*.x.test"], ["*.x.test", "a.x.test"]),
        ([], [], []),
    ],
)
def test_a_certificate_is_for_the_hosts_that_are_named_and_not_for_its_own_names(
    world, secrets, hosts, tls_hosts, expected
):
    it = world(*SERVICES, *secrets, site("web", hosts, tls_hosts))
    assert sorted(certificates(it)) == expected
    assert it.reasons() == ([] if expected else ["UnusedCertificate"])


A, WILD = ["a.x.test"], ["*.x.test"]


@pytest.mark.parametrize(
    ("older", "younger", "expected"),
    [
        ((A, A), (A, A), {"a.x.test": "tls.team-a"}),
        ((A, None), (A, A), {}),
        ((A, None), ([], A), {}),
        ((WILD, WILD), ([], A), {"*.x.test": "tls.team-a"}),
        ((WILD, WILD), (A, WILD), {"*.x.test": "tls.team-a", "a.x.test": "tls.team-b"}),
    ],
)
def test_a_younger_namespace_cannot_take_a_hosts_certificate(
    world, secrets, older, younger, expected
):
    it = world(*SERVICES, *secrets, site("web", *older), site("web", *younger, "team-b"))
    assert certificates(it) == expected
    assert "the older Ingress team-a/web decides the certificate" in it.said("web", "team-b")

    it.delete(secrets[0])
    assert certificates(it) == {host: who for host, who in expected.items() if "team-b" in who}
    it.delete(site("web", []))
    assert "tls.team-b" in certificates(it).values()


def test_a_younger_wildcard_does_not_replace_the_default_on_another_namespaces_host(
    world, secrets, secret
):
    it = world(
        *SERVICES, *secrets, site("web", A), default_certificate=Key("Secret", "team-a", "d")
    )
    it.apply(site("web", WILD, WILD, "team-b"), site("later", ["b.x.test"]))
    assert "no Secret team-a/d" in it.said("d", kind="Secret")
    it.apply(secret("d"))
    assert certificates(it) == {"*.x.test": "tls.team-b", "a.x.test": "d.team-a"}


def test_entries_cannot_be_multiplied_by_hosts_without_bound(world):
    routes = {f"h{i}.test/": "web" for i in range(150)}
    it = world(*SERVICES, ingress("web", routes, tls={f"s{i}": [] for i in range(150)}))
    assert (it.routes().keys(), it.reasons()) == (routes.keys(), ["TooLarge"])


def test_within_a_namespace_the_oldest_that_has_one_gives_it(world, secret):
    first = ingress("first", {"a.x.test/1": "web"}, tls={"missing": A})
    it = world(*SERVICES, site("plain", A), first, site("web", A, A), secret("tls", "b.test"))
    assert certificates(it) == {"a.x.test": "tls.team-a"}
    assert (it.reasons(), it.reasons("first")) == (
        ["MismatchedCertificate"],
        ["UnusableCertificate"],
    )
    assert len(it.routes()) == 3


@pytest.mark.parametrize("data", [{}, {"tls.crt": "bm8=", "tls.key": "czNjcmV0"}, {"tls.crt": "a"}])
def test_a_damaged_secret_is_reported_without_its_content(world, secrets, data):
    it = world(*SERVICES, site("web", A, A), damaged := secrets[0] | {"data": data})
    assert (certificates(it), it.reasons()) == ({}, ["UnusableCertificate"])

    it.apply(secrets[0])
    it.apply(damaged)
    assert certificates(it) == {"a.x.test": "tls.team-a"}
    assert "last good certificate" in it.said()
    shown = it.said() + repr(it.translation.objects) + repr(it.config)
    assert not any(text in shown for text in ("s3cret", "czNjcmV0", "PRIVATE"))
