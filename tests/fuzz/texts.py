"""Text of each kind that users write: mostly right, and sometimes damaged."""

from datetime import datetime
from ipaddress import IPv4Address, IPv6Address

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

ODD = (
    *" \t\n\r\0\x1b\x7f\x85\xa0\xad\u2028\u202e\ufeff\ud800\udc80\U0001f600",
    *"\"'\\/.,:;=-_*$%#?&@!|<>()[]{}^+~019aZ",
    *"\xe9\xdf\xb2\u0130\u017f\u0663\u212a\u3002\uff0f\uff11",  # odd in case, or as digits
    *("", "..", "//", "::", "%00", "%2e", "%2F", "%ff", "$1", "${", "$host", "\r\n", "xn--"),
    *("-1", "1e9", "0x1f", "nan", "9" * 20, "9" * 5000, "a" * 70, "a" * 300),
)
_PATTERN_ATOMS = (
    *"ab/.^$-]}\xe9 #",
    *(r"\d", r"\W", r"\h", r"\b", r"\A", r"\z", r"\.", r"\x41", r"\x{e9}", r"\pL", r"\p{^Lu}"),
    *(r"\Qa.\E", r"\Q(", r"\1", r"\2", r"\k<n>", "(?P=n)", "(?i)", "(?-s)", "(?)", "{", r"\e"),
)
_CLASS_MEMBERS = (*"az09--^][:.=", r"\d", r"\]", r"\x7f", r"\pL", r"\Qa-\E", "[:alpha:]", "a-z")
_OPENINGS = ("(", "(", "(?:", "(?i:", "(?=", "(?!", "(?<=", "(?<!", "(?>", "(?<n>", "(?'m'")
_REPEATS = ("*", "+", "?", "*?", "++", "{2}", "{0}", "{1,3}", "{2,}", "{300}", "{40000}", "|")
_PATTERN_PIECES = (
    r"a z é 1 , : . = < > ' - - ^ $ * + ? | ( ( ) ) ) [ [ ] ] [^ { } \ {2} {1,3} {3,1} {0} {900}"
    r" (?: (?= (?! (?<= (?<! (?> (?i) (?i: (?<n> (?P<m> (?P=n) \k<m> \1 \2 \w \b \z \Q \E \x41"
    r" \x{7a} \pL \h \n \] [:alpha:] [a-z] (a) (?"
)


def joined(rng, pieces, most, between=""):
    return between.join(rng.choices(pieces, k=rng.randint(1, most)))


def damaged(rng, text):
    for _ in range(rng.choice((1, 1, 1, 2, 4))):
        start = rng.choice((0, len(text), rng.randint(0, len(text)), rng.randint(0, len(text))))
        end = start + rng.choice((0, 0, 1, 3, 12))
        piece = text[start:end]
        new = rng.choice((rng.choice(ODD), rng.choice(ODD), "", piece * 2, piece.swapcase()))
        text = text[:start] + new + text[end:]
    return text


def perhaps_damaged(rng, text, chance=0.4):
    return damaged(rng, text) if rng.random() < chance else text


def ip(rng):
    if rng.random() < 0.3:
        return IPv4Address(bytes(rng.choice((0, 10, 255, rng.randrange(256))) for _ in range(4)))
    groups = [rng.choice((0, 0, 0, 1, 0xFFFF, rng.randrange(1 << 16))) for _ in range(8)]
    if rng.random() < 0.2:
        groups[:6] = [0, 0, 0, 0, 0, 0xFFFF]
    return IPv6Address(b"".join(it.to_bytes(2) for it in groups))


def spelling(rng, address):
    if address.version == 4:
        return str(address)
    full = ":".join(address.packed.hex()[at : at + 4] for at in range(0, 32, 4))
    dotted = f"{full[:30]}{IPv4Address(address.packed[12:])}"
    text = rng.choice((str(address), full, full.upper(), dotted))
    return rng.choice((text, f"[{text}]"))


def name(rng):
    return joined(rng, ("a", "Shop", "x-1", "_s", "b\xfccher", "test", "test"), 3, ".")


def host(rng):
    return rng.choice((name(rng), name(rng), f"{name(rng)}.", spelling(rng, ip(rng))))


def route_host(rng):
    return rng.choice((host(rng), f"*.{name(rng)}"))


def address(rng):
    return f"{host(rng)}:{rng.choice((1, 80, '080', 65535))}"


def network(rng):
    start = ip(rng)
    spare = rng.randint(0, start.max_prefixlen)
    first = type(start)(int(start) >> spare << spare)
    return rng.choice((spelling(rng, start), f"{first}/{start.max_prefixlen - spare}"))


def path(rng):
    pieces = ("/", "/a", "/b", "B", ".", "%2e", "%2F", "%25", "%61", "%20", "%3F", "\xe9", "%C3%A9")
    return "/" + joined(rng, pieces, 4).removeprefix("/")


def duration(rng):
    units = [it for it in ("d", "h", "m", "s", "ms") if rng.random() < 0.25] or ["s"]
    return "".join(f"{rng.choice((0, 1, 1, 30, 1.5, 0.001, 365))}{unit}" for unit in units)


def size(rng):
    return f"{rng.choice((0, 1, 512, 1024, 10**14))}{rng.choice(('', 'k', 'M', 'g'))}"


def value(rng):
    pieces = ("a", " ", "/", "$$", "$host", "${uri}", "$HTTP_X_A", "$arg_q", "$cookie_c", "$req_id")
    return joined(rng, pieces, 4)


def pattern(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 4)):
        kind = rng.random()
        if kind < 0.3 and depth < 3:
            parts.append(f"{rng.choice(_OPENINGS)}{pattern(rng, depth + 1)})")
        elif kind < 0.45:
            parts.append(f"[{joined(rng, _CLASS_MEMBERS, 4)}]")
        else:
            parts.append(rng.choice(_PATTERN_ATOMS))
        parts.append(rng.choice(_REPEATS) if rng.random() < 0.25 else "")
    return "".join(parts)


def pattern_or_jumble(rng):
    return pattern(rng) if rng.random() < 0.3 else joined(rng, _PATTERN_PIECES.split(), 7)


def url(rng):
    return f"{rng.choice(('http', 'https'))}://{rng.choice((name, address))(rng)}{path(rng)}"


def key(rng):
    return rng.choice(("ip", "host", "path", "user", "header:X-A", "cookie:c", "query:q"))


def header(rng):
    return rng.choice(("X-A", "x-b", "Accept", "Authorization", "Host", "Set-Cookie"))


def authority():
    """The same bytes on every run, so that a seed damages them in the same way."""
    secret = Ed25519PrivateKey.from_private_bytes(bytes(32))
    who = x509.Name.from_rfc4514_string("CN=a")
    start, end = datetime(2000, 1, 1), datetime(3000, 1, 1)
    builder = x509.CertificateBuilder(who, who, secret.public_key(), 1, start, end)
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    return builder.sign(secret, None).public_bytes(Encoding.PEM).decode()


KINDS = (host, address, network, path, duration, size, value, pattern, url, key, header)


def anything(rng):
    return perhaps_damaged(rng, rng.choice(KINDS)(rng))
