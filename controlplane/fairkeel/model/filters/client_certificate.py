"""`clientCertificate`: who may connect, by their TLS certificate."""

import re

from fairkeel.model.encoding import Object, without_nulls
from fairkeel.model.field import Field
from fairkeel.model.filters.authorities import parse_authorities
from fairkeel.model.filters.context import Context
from fairkeel.model.filters.inline_or_file import read_inline_or_file
from fairkeel.model.problem import quoted
from fairkeel.model.regex import parse_regex

_PAGE = re.compile(r"(?:https?://(?!/)|(?=/))[!-~]{1,2048}", re.IGNORECASE | re.ASCII)


def build(field: Field, context: Context) -> Object | None:
    authorities = read_inline_or_file(field, "ca", context, parse_authorities)
    verify = field["verify"].choice("required")
    subject = field["matchCn"].read(parse_regex, None)
    if subject and verify == "optionalNoCa":
        field["matchCn"].warn("with optionalNoCa, anybody can make a certificate that matches")
    error_page = field["errorPage"].read(_parse_page, None)
    if not authorities:
        return None
    return without_nulls(
        certificates=authorities.certificates,
        crls=authorities.crls,
        verify=verify,
        depth=field["depth"].read(int, 1),
        pass_certificate=field["passCertificate"].read(bool, False),
        subject=subject,
        error_page=error_page,
    )


def _parse_page(text: str) -> str:
    if not _PAGE.fullmatch(text.strip()):
        raise ValueError(
            f'{quoted(text)} is not a URL like "https://example.com/help" or "/help", '
            "in ASCII and without spaces"
        )
    return text.strip()
