"""The file's `certificates`: what its entries say, and which of them serves each host."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

from fairkeel.model.address import parse_host
from fairkeel.model.certificates import Certificate
from fairkeel.model.config import CertificateFiles, Config
from fairkeel.model.field import Field, Finding, format_path
from fairkeel.model.matching import parse_route_host
from fairkeel.model.problem import quoted


def build_certificate_files(field: Field) -> tuple[CertificateFiles, ...]:
    defaults = [item for item in field.items() if item["default"].read(bool, False)]
    for item in defaults[1:]:
        item["default"].error(f"{format_path(defaults[0].path)} is already the default")
    return tuple(
        CertificateFiles(
            cert=item["cert"].read(_parse_path, ""),
            key=item["key"].read(_parse_path, ""),
            hosts=item["hosts"].read_set(_parse_server_name) if item["hosts"].is_given else None,
            is_default=item["default"].read(bool, False),
        )
        for item in field.items()
    )


def assign(
    config: Config, found: Mapping[int, Certificate], now: datetime
) -> tuple[Config, list[Finding]]:
    """`found` has a certificate for each entry that could be read, by the entry's index."""
    entries = config.certificate_files

    def rank(index: int) -> tuple[bool, bool, int]:
        return entries[index].hosts is None, found[index].not_after < now, index

    owners: dict[str, int] = {}
    for index in sorted(found, key=rank):
        for host in _wanted(entries[index], found[index]):
            owners.setdefault(host, index)
    warnings = [
        Finding("warning", ("certificates", index), message)
        for index, certificate in found.items()
        for message in _doubts(index, entries[index], certificate, owners, now)
    ]
    return replace(
        config,
        certificates={host: found[index] for host, index in owners.items()},
        default_certificate=next((found[it] for it in found if entries[it].is_default), None),
    ), warnings


def _wanted(entry: CertificateFiles, certificate: Certificate) -> list[str]:
    return sorted(certificate.names if entry.hosts is None else entry.hosts)


def _doubts(
    index: int,
    entry: CertificateFiles,
    certificate: Certificate,
    owners: Mapping[str, int],
    now: datetime,
) -> Iterator[str]:
    if certificate.not_after < now:
        yield f"the certificate expired on {certificate.not_after:%Y-%m-%d at %H:%M} UTC"
    for host in sorted(entry.hosts or ()):
        if {host, "*." + host.partition(".")[2]}.isdisjoint(certificate.names):
            yield f"the certificate does not name {host}, so clients will reject it there"

    wanted = _wanted(entry, certificate)
    if entry.is_default or any(owners[host] == index for host in wanted):
        return
    if wanted:
        yield f"this is never used: certificates[{owners[wanted[0]]}] serves {wanted[0]}"
    else:
        yield 'this is never used, as it names no host; add "hosts" or "default: true"'


def _parse_path(text: str) -> str:
    # Not quoted: it may be the key itself.
    if not text or not text.isprintable() or "-----BEGIN" in text or text.startswith("LS0tLS1"):
        raise ValueError("must be the path of a PEM file, not its content")
    return text


def _parse_server_name(text: str) -> str:
    if text in ("", "*"):
        raise ValueError('to serve any host, write "default: true"')
    host = parse_route_host(text)
    if not parse_host(host.removeprefix("*."))[1]:
        raise ValueError(
            f"{quoted(text)} is an IP address, which clients never send as a server name; "
            'they get the certificate with "default: true"'
        )
    return host
