import re

import click
import pytest
import trustme

from tests.runtime.test_nginx_conf import conf


def locations(text):
    return dict(re.findall(r"location (@\w+) \{\n(.*?)\n        \}", text, re.DOTALL))


def test_only_locations_named_so_verify_and_they_need_the_flag(tmp_path):
    trustme.CA().cert_pem.write_to_path(bundle := tmp_path / "s3cret.pem")
    text = conf(f"--backend-ca={bundle}")

    verifying = {name for name, lines in locations(text).items() if "_ssl_verify on;" in lines}
    assert verifying == {f"{name}_verified" for name in locations(conf()) if is_proxying(name)}
    assert "s3cret" not in text


def is_proxying(name):
    return name.startswith(("@fairkeel_http", "@fairkeel_grpc", "@fairkeel_page"))


def test_what_is_withheld_from_an_error_page_still_reaches_grpc():
    found = locations(conf())
    assert 'proxy_set_header Authorization "";' in found["@fairkeel_page"]
    assert "Authorization" not in found["@fairkeel_grpc"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "is not a file"), ("", "PEM certificates"), ("-----BEGIN CERTIFICATE-----\n", "PEM")],
)
def test_authorities_that_nginx_could_not_read_are_refused_first(tmp_path, content, message):
    bundle = tmp_path / "ca.pem"
    if content is not None:
        bundle.write_text(content)
    with pytest.raises(click.BadParameter, match=message):
        conf(f"--backend-ca={bundle}")
