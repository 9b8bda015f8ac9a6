import re
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import trustme
from cryptography.hazmat.primitives import serialization as pem
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from fairkeel.model.build import build
from fairkeel.model.certificates import parse_certificate
from fairkeel.model.config import Config
from fairkeel.model.snapshot import render
from fairkeel.reconcile.plan import changes_between

ISSUER = trustme.CA().create_child_ca()


def issue(*names, **options):
    leaf = ISSUER.issue_cert(*names, **options)
    return b"".join(it.bytes() for it in leaf.cert_chain_pems), leaf.private_key_pem.bytes()


def written(key, encryption=None):
    return key.private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, encryption or pem.NoEncryption()
    )


CHAIN, KEY = issue("a.test")
LOADED_KEY = pem.load_pem_private_key(KEY, None)
LEAF, ISSUERS = re.findall(rb"-----BEGIN.*?-----END CERTIFICATE-----\n", CHAIN, re.S)


@pytest.mark.parametrize("key_type", trustme.KeyType)
def test_names_are_spelt_as_in_routes(key_type):
    expiry = datetime(2040, 1, 2, tzinfo=UTC)
    names = "B.test", "*.a.test", "café.test"
    found = parse_certificate(*issue(*names, "10.0.0.1", key_type=key_type, not_after=expiry))
    assert (found.names, found.not_after) == (("*.a.test", "b.test", "xn--caf-dma.test"), expiry)
    assert "BEGIN" not in repr(found)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.decode().encode("utf-16"),
        lambda text: text.rstrip(),
        lambda text: text.replace(b"\n", b" \n    "),
        lambda text: b"Bag Attributes\n-----\nsubject=caf\xe9\n" + text,
        lambda text: KEY + CHAIN,
        lambda text: CHAIN + written(LOADED_KEY),
    ],
)
def test_every_way_of_saving_gives_one_certificate(save):
    assert parse_certificate(save(CHAIN), save(KEY)) == parse_certificate(CHAIN, KEY)


def test_a_chain_that_is_cut_inside_a_certificate_is_refused():
    for length in {*range(len(CHAIN) - 1)} - {len(LEAF) - 1, len(LEAF)}:
        with pytest.raises(ValueError, match=r"no certificate|cut short"):
            parse_certificate(CHAIN[:length], KEY)


def damaged_rsa():
    numbers = rsa.generate_private_key(65537, 2048).private_numbers()
    rest = numbers.dmp1, numbers.dmq1, numbers.iqmp, numbers.public_numbers
    wrong = rsa.RSAPrivateNumbers(numbers.p, numbers.q, numbers.d + 2, *rest)
    return wrong.private_key(unsafe_skip_rsa_key_validation=True)


FAULTS = {
    "does not belong": (CHAIN, issue("a.test")[1]),
    "must come first": (ISSUERS + LEAF, KEY),
    "no certificate in PEM form": (KEY, CHAIN),
    "no private key in PEM form": (CHAIN, CHAIN),
    "the key is damaged or cut short": (CHAIN, KEY[:100]),
    "the key is damaged": (CHAIN, written(damaged_rsa())),
    "is encrypted; remove": (CHAIN, written(LOADED_KEY, pem.BestAvailableEncryption(b"secret"))),
    "RSA of 2048": (CHAIN, written(rsa.generate_private_key(65537, 1024))),
    "or EC on P-256": (CHAIN, written(ec.generate_private_key(ec.SECP256K1()))),
    "must be RSA": (CHAIN, written(ed25519.Ed25519PrivateKey.generate())),
    "larger than 256 KiB": (CHAIN * 1000, KEY),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named_without_quoting_the_key(message):
    with pytest.raises(ValueError, match=message) as caught:
        parse_certificate(*FAULTS[message])
    assert not re.search(r"[\w+/]{20}", str(caught.value))


def test_a_renewal_ships_one_part():
    shared, renewed = (parse_certificate(*issue("a.test", "b.test")) for _ in range(2))
    default = parse_certificate(CHAIN, KEY)
    hosts = "b.test", "a.test"
    config = Config((), {}, certificates=dict.fromkeys(hosts, shared), default_certificate=default)
    before, after = (
        render(config),
        render(replace(config, certificates=dict.fromkeys(hosts, renewed))),
    )

    assert before.parts["tls"] == '{"default":"*","hosts":{"a.test":"a.test","b.test":"a.test"}}'
    assert list(changes_between(before.parts, after.parts)) == ["cert/a.test"]
    assert "BEGIN" not in repr(before)


def test_a_grpc_backend_cannot_have_a_health_check():
    def faults(**settings):
        document = {
            "version": 1,
            "defaults": {"healthCheck": {}, "protocol": "grpcs"},
            "routes": [{"backend": "a"}],
            "backends": {"a": {"endpoints": [], **settings}},
        }
        return [(it.severity, it.path) for it in build(document)[1]]

    assert faults() == [("error", ("backends", "a", "healthCheck"))]
    assert faults(healthCheck={"enabled": False}) == faults(protocol="https") == []
