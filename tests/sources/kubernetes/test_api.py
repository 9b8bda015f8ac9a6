import pytest

from fairkeel.sources.kubernetes.api import Api, ApiError, decode
from fairkeel.sources.kubernetes.kinds import KINDS


def test_one_deeply_nested_object_hides_no_other_in_its_list():
    deep = b'{"a\\"]":[' * 4000 + b"1" + b"]}" * 4000
    items = b'{"metadata":{"name":"deep"},"spec":%b},{"metadata":{"name":"[{"},"spec":{"seats":1}}'
    found = map(KINDS["FlowPolicy"].read, decode(b'{"items":[%b]}' % (items % deep))["items"])
    assert [(it.key.name, it.spec) for it in found] == [("deep", None), ("[{", {"seats": 1})]


@pytest.mark.parametrize("text", [b'{"tls.key": "s3cret', b'"s3cret"', b"\xffs3cret"])
def test_a_bad_answer_is_not_quoted(text):
    with pytest.raises(ApiError, match=r"^the answer is not a JSON object$"):
        decode(text)


@pytest.mark.parametrize("text", ["users: [{token: s3cret", "s3cret", "{token: s3cret}"])
async def test_a_bad_kubeconfig_is_not_quoted(tmp_path, text):
    (tmp_path / "config").write_text(text)
    with pytest.raises(ApiError, match="cannot read credentials") as caught:
        await Api({"KUBECONFIG": str(tmp_path / "config")}).open()
    assert "s3cret" not in str(caught.value)
