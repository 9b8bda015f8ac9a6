"""Checks regular expressions that proxies will run with PCRE.

Python's `re` judges the structure, once PCRE's spellings are replaced with stand-ins of the same
shape. Syntax that has no stand-in is refused: to pass it unchecked would move the error to a proxy.
"""

import re
from dataclasses import dataclass

from fairkeel.model.problem import quoted

_LONGEST = 1024
_DEEPEST = 50
_MOST_REPEATS = 65_535
# PCRE copies a counted group once per repeat, into at most 64 KiB. These sizes err upwards.
_MOST_BYTES = 60_000
_CHARACTER_BYTES = 8
_CLASS_BYTES = 33

_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,31}"
_FLAGS = r"[imsU]*(?:-[imsU]+)?"
_CATEGORY = r"(?:L[lmotu]?|M[cen]?|N[dlo]?|P[cdefios]?|S[ckmo]?|Z[lps]?|C[cfnos]?)"
_POSIX = "alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit"
_LIKE_POSIX = r"\[(?P<mark>[:.=])(?:\\[\]\\]|[^\]])*(?P=mark)\]"
_ESCAPES = (
    r"\\Q(?P<literal>(?:(?!\\E).)+)(?:\\E)?"
    rf"|(?P<set>\\[dDhHsSvVwW]|\\[pP](?:[CLMNPSZ]|\{{\^?{_CATEGORY}\}}))"
    r"|\\x(?P<hex>[0-9A-Fa-f]{1,2}|\{0*[0-9A-Fa-f]{1,2}\})"
    r"|\\(?P<control>[aefnrt])"
    r"|\\(?P<escaped>[^A-Za-z0-9])"
)
_OUTSIDE_CLASS = re.compile(
    rf"{_ESCAPES}|(?P<anchor>\\[AbBGzZ]|\(\?{_FLAGS}\))"
    rf"|(?P<reference>\\[1-9](?![0-9])|\(\?P={_NAME}\))"
    rf"|\\k<(?P<named_reference>{_NAME})>"
    rf"|\(\?(?P<named>P?<{_NAME}>|'{_NAME}')"
    rf"|(?P<flagged>\(\?{_FLAGS}:)"
    r"|(?P<open>\(\?(?:<?[=!]|>)|\((?![?*]))"
    r"|(?P<close>\))"
    r"|(?P<bar>\|)"
    r"|(?P<count>\{[0-9]+(?:,[0-9]*)?\})"
    r"|(?P<loose_count>\{[ ,]*[0-9][0-9 ,]*\})"
    rf"|(?P<bare_posix>{_LIKE_POSIX})"
    r"|(?P<class>\[\^?)"
    r"|(?P<operator>[.^$*+?])"
    r"|(?P<plain>[^\\(])"
)
_INSIDE_CLASS = re.compile(
    rf"{_ESCAPES}|(?P<posix>\[:\^?(?:{_POSIX}):\])|(?!{_LIKE_POSIX})(?P<plain>[^\\])"
)
_LOOKAHEADS, _LOOKBEHINDS = ("(?=", "(?!"), ("(?<=", "(?<!")
_CONTROLS = dict(zip("aefnrt", "\a\x1b\f\n\r\t", strict=True))


def parse_regex(text: str) -> str:
    count_groups(text)
    return text


def parse_capturing_regex(text: str) -> str:
    if not count_groups(text):
        raise ValueError(f"{quoted(text)} has no group; put the part that is the key in (...)")
    return text


def count_groups(text: str) -> int:
    if not text:
        raise ValueError("a regular expression cannot be empty")
    if len(text) > _LONGEST:
        raise ValueError(f"a regular expression may have at most {_LONGEST:,} characters")
    if not text.isprintable():
        raise ValueError(
            f"{quoted(text)} has an unprintable character; "
            "write it on one line in single quotes, where YAML leaves backslashes alone"
        )
    try:
        # PCRE reads bytes, so here each byte becomes one character.
        return re.compile(_Translator(text.encode().decode("latin-1")).translate()).groups
    except re.error as error:
        raise ValueError(f"{quoted(text)} is no usable regular expression: {error.msg}") from None


@dataclass
class _Group:
    opening: str
    size: int = 0  # once compiled


class _Translator:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._groups = [_Group("")]
        self._just_closed = _Group("")  # by the previous token

    def translate(self) -> str:
        parts = []
        while self._at < len(self._text):
            parts.append(self._piece(*self._next(_OUTSIDE_CLASS)))
        if self._groups[0].size > _MOST_BYTES:
            raise re.error("it is too large once its groups are repeated; use smaller counts")
        return "".join(parts)

    def _next(self, tokens: re.Pattern[str]) -> tuple[str, str]:
        token = tokens.match(self._text, self._at)
        if token is None or token.lastgroup is None:
            rest = self._text[self._at :].encode("latin-1").decode(errors="replace")
            raise re.error(f"the syntax at {quoted(rest)} is wrong or not supported")
        self._at = token.end()
        self._groups[-1].size += len(token[0]) * _CHARACTER_BYTES
        return token.lastgroup, token[token.lastgroup]

    def _piece(self, kind: str, text: str) -> str:
        group, repeated = self._groups[-1], self._just_closed
        self._just_closed = _Group("")
        looks = [it.opening for it in self._groups if it.opening in _LOOKAHEADS + _LOOKBEHINDS]
        looks_behind = bool(looks) and looks[-1] in _LOOKBEHINDS
        is_repeat = kind == "count" or (kind == "operator" and text in "*+?")
        # `re` lets a group of no width pass here, and PCRE does not.
        is_fixed = not is_repeat or re.fullmatch(r"\{0*[1-9][0-9]*\}", text)
        if looks_behind and not is_fixed and repeated.opening not in ("", *_LOOKAHEADS):
            raise re.error("a group inside a look-behind needs one fixed count above 0, like {2}")
        match kind:
            case "open":
                return self._open(text)
            case "flagged":
                return self._open("(?:")
            case "named":
                return self._open(f"(?P<{text.removeprefix('P')[1:-1]}>")
            case "close" if len(self._groups) > 1:
                self._just_closed = self._groups.pop()
                self._groups[-1].size += self._just_closed.size
            case "bar" if group.opening in _LOOKBEHINDS:
                # PCRE lets these alternatives differ in length, so each is judged alone.
                return ")" + group.opening
            case "count":
                most = max(int(number) for number in re.findall("[0-9]+", text))
                if most > _MOST_REPEATS:
                    raise re.error(f"a count may be at most {_MOST_REPEATS:,}")
                # A look-behind's length has much the same limit, so there characters count too.
                group.size += (repeated.size or looks_behind) * most
            case "loose_count":
                raise re.error(f"versions of PCRE differ on {text}; write a count like {{0,5}}")
            case "bare_posix":
                raise re.error("a POSIX class belongs inside a class, as in [[:alpha:]]")
            case "class":
                group.size += _CLASS_BYTES
                return self._class()
            case "anchor":
                return r"\b"
            case "set":
                return r"\w"
            case "named_reference":
                return f"(?P={text})"
            case "literal" | "hex" | "control" | "escaped" | "plain":
                return _characters(kind, text)
        return text

    def _open(self, opening: str) -> str:
        if len(self._groups) > _DEEPEST:
            raise re.error(f"groups are nested more than {_DEEPEST} deep")
        self._groups.append(_Group(opening, size=_CHARACTER_BYTES))
        return opening

    def _class(self) -> str:
        members: list[str] = []
        while self._at < len(self._text):
            kind, text = self._next(_INSIDE_CLASS)
            if (kind, text) == ("plain", "]") and members:
                return f"[{''.join(members)}]"
            if kind in ("set", "posix"):
                members.append(r"\w")
            elif (kind, text) == ("plain", "-") and members and "-" not in members[-2:]:
                members.append("-")  # Within or just after a range, it is only a character.
            else:
                members += re.findall("....", _characters(kind, text))
        raise re.error("unterminated character set")


def _characters(kind: str, text: str) -> str:
    """Spelt in hex, which means the same in any place and draws no warning from `re`."""
    if kind == "hex":
        text = chr(int(text.strip("{}"), 16))
    elif kind == "control":
        text = _CONTROLS[text]
    return "".join(f"\\x{ord(char):02x}" for char in text)
