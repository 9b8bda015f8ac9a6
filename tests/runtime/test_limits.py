import pytest

from fairkeel.runtime.limits import cpu_quota


@pytest.mark.parametrize(
    ("outer", "inner", "cpus"),
    [("max", "max", None), ("max", "50000", 1), ("250000", "800000", 3)],
)
def test_the_tightest_quota_counts_rounded_up(tmp_path, outer, inner, cpus):
    (tmp_path / "membership").write_text("0::/outer/inner\n")
    for folder, quota in (("outer", outer), ("outer/inner", inner)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "cpu.max").write_text(f"{quota} 100000\n")
    assert cpu_quota(tmp_path / "membership", tmp_path) == cpus


def test_no_cgroup_is_no_quota(tmp_path):
    assert cpu_quota(tmp_path / "missing", tmp_path) is None
