import ctypes

import pytest

from fairkeel.model.regex import parse_capturing_regex, parse_regex

# The library that nginx is linked with.
PCRE = ctypes.CDLL("libpcre2-8.so.0")
PCRE.pcre2_compile_8.restype = ctypes.c_void_p
CAPTURE_COUNT = 4


def pcre_groups(pattern: str) -> int | None:
    """None if PCRE refuses it."""
    data, error, offset = pattern.encode(), ctypes.c_int(), ctypes.c_size_t()
    address = PCRE.pcre2_compile_8(
        data, ctypes.c_size_t(len(data)), 0, ctypes.byref(error), ctypes.byref(offset), None
    )
    if not address:
        return None
    code, count = ctypes.c_void_p(address), ctypes.c_uint32()
    PCRE.pcre2_pattern_info_8(code, CAPTURE_COUNT, ctypes.byref(count))
    PCRE.pcre2_code_free_8(code)
    return count.value


@pytest.mark.parametrize(
    "pattern",
    [
        r"^Bearer (\w+)",
        r"^/t/(?<tenant>[^/]+)/\k<tenant>\z",
        r"(?P<a>x)(?'b'y)(?P=a)\2",
        r"^(?i)/admin(?-i:X)",
        r"[[:alpha:]_-]+[]a[][a&&b][+--][\w-]",
        r"\Q/a(b\E\p{Lu}\pN\h\x{2f}\x2",
        r"(?<=a|bc)(?<!d)(?>e++)(?!f)",
        r"^/users/{id}/café\.json$",
        r"^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-.{1,5000}$",
    ],
)
def test_pcre_spellings_are_accepted_unchanged(pattern: str) -> None:
    assert pcre_groups(pattern) is not None
    assert parse_regex(pattern) == pattern


@pytest.mark.parametrize(
    ("pattern", "complaint"),
    [
        ("", "empty"),
        ("a" * 1025, "at most 1,024"),
        ("\bword", "single quotes"),
        ("a\n", "one line"),
        ("\ud800", "unprintable"),
        ("(a", "missing )"),
        ("a)", "unbalanced"),
        ("[a", "unterminated"),
        ("*.json", "nothing to repeat"),
        ("[z-a]", "character range"),
        (r"[\w-.]", "character range"),
        ("(?<=a+)b", "fixed-width"),
        (r"[a-z--\d]", "character range"),
        ("(?<=a(b+){0})", "fixed count"),
        ("(?<=a(?<!b)+)", "fixed count"),
        ("(?<!a{40000}b{40000})", "too large"),
        ("(?<a>x)(?<a>y)", "redefinition"),
        (r"(a)\2", "group reference"),
        ("a\\", "not supported"),
        (r"\u00e9", r'at "\u00e9"'),
        ("(?a)x", "not supported"),
        ("(a(?R))", 'at "(?R))"'),
        (r"\p{Nope}", "not supported"),
        ("[:alpha:]", "inside a class"),
        ("[[:alfa:]]", "not supported"),
        ("a{,5}", "{0,5}"),
        ("a{65536}", "65,535"),
        ("(([ab]){100}){100}", "too large"),
        (rf"(\Q{'a' * 200}\E){{200}}", "too large"),
        ("(" * 400 + ")" * 400, "nested"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_pattern_is_refused_with_its_cause(pattern: str, complaint: str) -> None:
    with pytest.raises(ValueError, match=r"regular expression|unprintable") as caught:
        parse_regex(pattern)
    assert complaint in str(caught.value)


@pytest.mark.parametrize("pattern", ["a", "(?:a)", r"\(a\)", "[(]a[)]", r"\Q(a)\E", "(?<=a)(?i)"])
def test_brackets_that_capture_nothing_are_no_group(pattern: str) -> None:
    with pytest.raises(ValueError, match="has no group"):
        parse_capturing_regex(pattern)
