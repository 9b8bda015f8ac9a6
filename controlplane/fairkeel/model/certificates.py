"""A certificate chain with its private key, checked so that a proxy can serve it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import NameOID, PublicKeyAlgorithmOID, SignatureAlgorithmOID

from fairkeel.model.matching import parse_route_host

MAX_PEM_BYTES = 256 << 10

_Key = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey
_PEM = serialization.Encoding.PEM
_BOM = b"\xef\xbb\xbf"
_END = re.compile(rb"-----END [A-Z0-9 ]+-----")
MALFORMED = (
    ValueError,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)

# What OpenSSL serves at Debian's security level, and browsers accept.
_RSA_BITS = range(2048, 8192 + 1)
_CURVES = (ec.SECP256R1, ec.SECP384R1, ec.SECP521R1)
_KEY_TYPES = (PublicKeyAlgorithmOID.RSAES_PKCS1_v1_5, PublicKeyAlgorithmOID.EC_PUBLIC_KEY)
_WEAK_SIGNATURES = (
    SignatureAlgorithmOID.RSA_WITH_MD5,
    SignatureAlgorithmOID.RSA_WITH_SHA1,
    SignatureAlgorithmOID.ECDSA_WITH_SHA1,
)
_UNSUPPORTED_KEY = "the key must be RSA of 2048 to 8192 bits, or EC on P-256, P-384 or P-521"


@dataclass(frozen=True)
class Certificate:
    chain: str = field(repr=False)  # PEM, the server's own first
    key: str = field(repr=False)  # PEM
    names: tuple[str, ...]  # hosts and wildcards, spelt as in routes
    not_after: datetime


def parse_certificate(chain: bytes, key: bytes) -> Certificate:
    """Either text may hold both parts. A ValueError never quotes them."""
    if max(len(chain), len(key)) > MAX_PEM_BYTES:
        raise ValueError(f"a certificate or key is larger than {MAX_PEM_BYTES >> 10} KiB")
    certificates = read_chain(tidy(chain))
    private = _read_key(tidy(key))
    leaf = certificates[0]
    try:
        fits = [each.public_key() == private.public_key() for each in certificates]
        names = tuple(sorted(set(_names(leaf))))
        is_weak = any(_is_weak(each) for each in certificates)
    except MALFORMED:
        raise ValueError("the certificate is damaged") from None

    if not any(fits):
        raise ValueError("the key does not belong to the certificate")
    if not fits[0]:
        raise ValueError("the server's own certificate must come first in the chain")
    if leaf.public_key_algorithm_oid not in _KEY_TYPES:
        raise ValueError(_UNSUPPORTED_KEY)
    if is_weak:
        raise ValueError("the chain is signed with MD5 or SHA-1, which TLS no longer allows")
    return Certificate(
        chain=b"".join(each.public_bytes(_PEM) for each in certificates).decode(),
        key=private.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode(),
        names=names,
        not_after=leaf.not_valid_after_utc,
    )


def tidy(pem: bytes) -> bytes:
    """Undo what editors and pasting do: marks, encodings, line endings and indentation."""
    if pem.startswith((b"\xff\xfe", b"\xfe\xff")):
        pem = pem.decode("utf-16", "replace").encode()
    return b"\n".join(line.strip() for line in pem.replace(_BOM, b"").splitlines())


def read_chain(pem: bytes) -> list[x509.Certificate]:
    if b"-----BEGIN CERTIFICATE-----" not in pem:
        raise ValueError('there is no certificate in PEM form ("BEGIN CERTIFICATE")')
    # The library skips an unfinished block, which would pass a half-written chain as whole.
    last_line = pem.rstrip().rpartition(b"\n")[2]
    is_cut = pem.count(b"-----BEGIN") != len(_END.findall(pem))
    if not (is_cut or b"-----BEGIN".startswith(last_line)):
        with suppress(*MALFORMED):
            return x509.load_pem_x509_certificates(pem)
    raise ValueError("the certificate is damaged or cut short")


def _read_key(pem: bytes) -> _Key:
    if b"PRIVATE KEY-----" not in pem:
        raise ValueError('there is no private key in PEM form ("BEGIN PRIVATE KEY")')
    try:
        # Proving its primes takes up to a second for one key, and there may be thousands.
        key = serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True)
    except TypeError:
        raise ValueError(
            'the key is encrypted; remove its passphrase with "openssl pkey -in KEY -out NEW"'
        ) from None
    except UnsupportedAlgorithm:
        raise ValueError(_UNSUPPORTED_KEY) from None
    except ValueError:
        raise ValueError("the key is damaged or cut short") from None

    if isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, _CURVES):
        return key
    if not isinstance(key, rsa.RSAPrivateKey) or key.key_size not in _RSA_BITS:
        raise ValueError(_UNSUPPORTED_KEY)
    if not _adds_up(key.private_numbers()):
        raise ValueError("the key is damaged or cut short")
    return key


def _adds_up(key: rsa.RSAPrivateNumbers) -> bool:
    public = key.public_numbers
    return key.p * key.q == public.n and all(
        prime > 2 and public.e * key.d % (prime - 1) == 1 for prime in (key.p, key.q)
    )


def _is_weak(certificate: x509.Certificate) -> bool:
    is_root = certificate.issuer == certificate.subject  # nobody checks a root's signature
    return not is_root and certificate.signature_algorithm_oid in _WEAK_SIGNATURES


def _names(leaf: x509.Certificate) -> Iterator[str]:
    try:
        alternatives = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName)
        names = alternatives.value.get_values_for_type(x509.DNSName)
    except x509.ExtensionNotFound:
        names = [str(it.value) for it in leaf.subject.get_attributes_for_oid(NameOID.COMMON_NAME)]
    for name in names:
        with suppress(ValueError):  # no client can ask for what is not a host name
            yield parse_route_host(name)
