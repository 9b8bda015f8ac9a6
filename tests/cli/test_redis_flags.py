import pytest
import trustme
from click.testing import CliRunner

from fairkeel.cli.serve import proxy


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--redis=redis://localhost:1", "--redis-ca=ca.pem"], "begins with rediss"),
        (["--redis=rediss://localhost:1", "--redis-ca=missing.pem"], "is not a file"),
        (["--redis=rediss://localhost:1"], "add --redis-ca, or install ca-certificates"),
    ],
)
def test_authorities_that_are_missing_or_of_no_use(flags, complaint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trustme.CA().cert_pem.write_to_path("ca.pem")
    result = CliRunner().invoke(proxy, flags, env={"SSL_CERT_FILE": "missing.pem"})
    assert (result.exit_code, complaint in result.output) == (2, True)
