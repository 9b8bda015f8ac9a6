"""What the nginx peers take from Fairkeel's own nginx.conf, so that the two cannot drift apart."""

import re
from pathlib import Path

TEMPLATE = Path(__file__).parents[2] / "conf" / "nginx.conf.template"
HEADER_BUFFER_SIZE = "32k"


def maps():
    return "\n".join(_find(r"^ *map +\S+ +\$\w+ *\{[^}]*\}", _without_lua_variables()))


def pool():
    _, upstream = _find(r"^( *)upstream fairkeel \{((?s:.*?))^\1\}", TEMPLATE.read_text())[0]
    return "\n".join(_find(r"^ *(keepalive\w* [^;]+;)", upstream))


def forwarding():
    """From whichever blocks hold them. Of a repeated setting, the first counts."""
    name = r"proxy_(?:set_header +\S+|http_version|redirect|\w*buffer\w*)"
    settings = {}
    for setting, value in _find(rf"^ *({name}) +(.+?);", _without_lua_variables()):
        settings.setdefault(setting, value)
    return "\n".join(f"{setting} {value};" for setting, value in settings.items())


def _without_lua_variables():
    """A variable that only Lua sets becomes its default, which saves a peer the look-up."""
    text = TEMPLATE.read_text().replace("{{header_buffer_size}}", HEADER_BUFFER_SIZE)
    declaration = r'map +"" +\$(\w+) *\{\s*default +([^;]+);\s*\}'
    defaults = dict(re.findall(declaration, text))
    text = re.sub(declaration, "", text)
    return re.sub(r"\$(\w+)", lambda found: defaults.get(found[1], found[0]), text)


def _find(pattern, text):
    found = re.findall(pattern, text, re.MULTILINE)
    assert found, f"{TEMPLATE.name} no longer has {pattern}"
    return found
