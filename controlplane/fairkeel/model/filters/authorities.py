"""Reads the authorities that client certificates are checked against."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from fairkeel.model.certificates import MALFORMED, read_chain, tidy
from fairkeel.model.problem import quoted

_CRL = re.compile(rb"-----BEGIN X509 CRL-----[^-]*-----END X509 CRL-----")


@dataclass(frozen=True)
class Authorities:
    """In PEM. Whatever else the text held, such as a private key, is left behind."""

    certificates: tuple[str, ...]
    crls: tuple[str, ...]


@lru_cache(maxsize=16)  # Many routes name one file.
def parse_authorities(text: str) -> tuple[Authorities, tuple[str, ...]]:
    """Also gives warnings."""
    pem = tidy(text.encode(errors="replace"))
    certificates = list(dict.fromkeys(read_chain(pem)))
    try:
        crls = [x509.load_pem_x509_crl(block) for block in _CRL.findall(pem)]
        doubts = tuple(_doubts(certificates, crls))
    except MALFORMED:
        raise ValueError("a certificate or a revocation list is damaged") from None
    # To skip one would let revoked clients in.
    if len(crls) != pem.count(b"CRL-----") / 2:
        raise ValueError('a revocation list is damaged, or is not of the form "BEGIN X509 CRL"')
    return Authorities(
        tuple(it.public_bytes(Encoding.PEM).decode() for it in certificates),
        tuple(it.public_bytes(Encoding.PEM).decode() for it in crls),
    ), doubts


def _doubts(
    certificates: list[x509.Certificate], crls: list[x509.CertificateRevocationList]
) -> Iterator[str]:
    if not any(it.issuer == it.subject for it in certificates):
        yield "has no root certificate, so no client can be verified; add the chain up to its root"
    issuers = {it.issuer for it in crls}
    if crls and (bare := [it.subject for it in certificates if it.subject not in issuers]):
        yield (
            f"has no revocation list from {quoted(bare[0].rfc4514_string())}, whose clients will "
            "be refused; once there is a list, every authority in a chain needs one"
        )
