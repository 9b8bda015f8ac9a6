import json

import pytest
import trustme

from e2e.harness.identities import crl_of, pem_of
from e2e.harness.passwords import HASHES
from fairkeel.model.build import build
from fairkeel.model.field import format_path

ROOT = trustme.CA()
CA, CRL = pem_of(ROOT), crl_of(ROOT)
KEY = ROOT.private_key_pem.bytes().decode()
HASH = HASHES["bcrypt2y"]
ANN = f"ann:{HASH}"


def built(**fields):
    """The route's specs by name, or None; and the problems."""
    route = {"path": "/", "backend": "api"} | fields
    backends = {"api": {"endpoints": ["10.0.0.1:80"]}}
    config, findings = build({"version": 1, "routes": [route], "backends": backends})
    specs = config and {it.name: json.loads(it.text)["spec"] for it in config.routes[0].filters}
    return specs, [f"{format_path(it.path[2:])}: {it.message}" for it in findings]


def test_an_empty_allow_is_kept_and_an_empty_deny_costs_nothing():
    assert built(allow=[], deny=[]) == ({"allow": {"ranges": []}}, [])


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ({"allow": ["10.0.0.0/8"]}, {"allow": " 10.0.0.0/8 "}),
        ({"deny": ["1.2.3.4", "fd00::/8"]}, {"deny": ["FD00::/8", "::ffff:1.2.3.4", "1.2.3.4/32"]}),
        (
            {"basicAuth": {"users": [ANN]}},
            {"basicAuth": {"users": f"\ufeff# staff\r\n\r\n  ann: {HASH}:Ann Lee \r\n"}},
        ),
        (
            {"clientCertificate": {"ca": CA + CRL}},
            {
                "clientCertificate": {
                    "ca": f"\ufeffsubject=x\n{CRL}{CA}{KEY}{CA}".replace("\n", " \r\n  ")
                }
            },
        ),
    ],
)
def test_untidy_input_gives_what_clean_input_does(clean, typed):
    specs, problems = built(**typed)
    assert specs
    assert (specs, problems) == (built(**clean)[0], [])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("allow", True, "allow: must be a list"),
        ("allow", None, "allow: has no value"),
        ("deny", ["10.0.0.1/8"], 'deny[0]: "10.0.0.1/8" is not the start'),
        ("allow", ["10.0.0.0/8", ""], 'allow[1]: "" is not an IP address'),
        ("basicAuth", True, 'needs "users" or "usersFile"'),
        ("basicAuth", {}, 'needs "users" or "usersFile"'),
        ("basicAuth", ANN, "not text"),
        ("basicAuth", {"users": []}, "has no users"),
        ("basicAuth", {"users": [{"ann": HASH}]}, "users[0]: must be text"),
        ("basicAuth", {"users": [ANN], "usersFile": "f"}, "not both"),
        ("basicAuth", {"user": [ANN]}, 'did you mean "users"'),
        ("basicAuth", {"usersFile": ANN}, "must be the path of a file"),
        ("basicAuth", {"usersFile": "f"}, "a file cannot be named here"),
        ("basicAuth", {"users": [ANN, "s3cret"]}, 'line 2 is not of the form "name:hash"'),
        ("basicAuth", {"users": [f":{HASH}"]}, "line 1 is not of the form"),
        ("basicAuth", {"users": ["ann:{PLAIN}a\0s3cret"]}, "line 1 is not of the form"),
        ("basicAuth", {"users": ["ann:s3cret"]}, "no whole hash"),
        ("basicAuth", {"users": ["ann:s3cret1234567"]}, "no whole hash"),
        ("basicAuth", "ann:s3cret", "must be a mapping"),
        ("requestHeaders", "Authorization: s3cret", "must be a mapping"),
        ("basicAuth", {"users": ["ann:{PLAIN}"]}, "no whole hash"),
        ("basicAuth", {"users": [ANN[:-1]]}, "no whole hash"),
        ("basicAuth", {"users": [ANN.replace("$04$", "$15$")]}, "bcrypt cost above 14"),
        ("basicAuth", {"users": "a:" + HASHES["sha512"].replace("=1", "=9999")}, "rounds"),
        ("basicAuth", {"users": "a:" + HASHES["sha512"].replace("=1", "=099999")}, "no whole"),
        ("basicAuth", {"users": [f"u{n}:{HASH}" for n in range(10_001)]}, "the most is 10,000"),
        ("basicAuth", {"users": "#" * (1 << 20) + "\n"}, "larger than 1 MiB"),
        ("basicAuth", {"users": [ANN], "realm": "a\r\nSet-Cookie: b"}, "realm: must be one line"),
        ("clientCertificate", True, 'needs "ca" or "caFile"'),
        ("clientCertificate", {"ca": ""}, "there is no certificate"),
        ("clientCertificate", {"ca": CRL}, "there is no certificate"),
        ("clientCertificate", {"ca": CA + CRL[:-40]}, "cut short"),
        ("clientCertificate", {"ca": CA + CRL[:40] + CRL[48:]}, "list is damaged"),
        ("clientCertificate", {"ca": CA + CRL.replace("X509 ", "")}, "list is damaged"),
        ("clientCertificate", {"caFile": CA}, "must be the path of a file"),
        ("clientCertificate", {"ca": CA, "matchCn": "("}, "no usable regular expression"),
        ("clientCertificate", {"ca": CA, "errorPage": "/a\nb"}, "is not a URL"),
        ("clientCertificate", {"ca": CA, "errorPage": "help.test"}, "is not a URL"),
    ],
    ids=lambda it: it if isinstance(it, str) and len(it) < 50 else "",
)
def test_bad_input_is_one_error_that_repeats_no_secret(name, value, message):
    specs, (problem,) = built(**{name: value})
    assert specs is None
    assert message in problem
    assert "s3cret" not in problem
    assert HASH[7:15] not in problem


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"ca": pem_of(ROOT.create_child_ca())}, "has no root certificate"),
        ({"ca": CA + CRL + pem_of(trustme.CA())}, "has no revocation list from"),
        ({"ca": CA, "verify": "optionalNoCa", "matchCn": "a"}, "anybody can make"),
    ],
)
def test_authorities_that_will_not_do_as_meant_get_a_warning(fields, message):
    specs, (problem,) = built(clientCertificate=fields)
    assert specs
    assert message in problem


def test_the_first_line_for_a_name_counts():
    specs, (problem,) = built(basicAuth={"users": [ANN, "ann:{PLAIN}x"]})
    assert specs["basicAuth"]["users"] == {"ann": HASH}
    assert "line 2 repeats a name" in problem
