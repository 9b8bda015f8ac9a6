"""What the nginx peers take from Fairkeel's own nginx.conf, so that the two cannot drift apart."""

import re

from fairkeel.cli.serve import proxy
from fairkeel.runtime.nginx_build import NginxBuild
from fairkeel.runtime.nginx_conf import WorkerUser, render_conf
from fairkeel.runtime.settings import ProxySettings

HEADER_BUFFER_SIZE = "32k"


def maps():
    return "\n".join(
        _find(r"^ *map +\$(?:http|fairkeel)_\w+ +\$\w+ *\{[^}]*\}", _without_lua_variables())
    )


def pool():
    _, upstream = _find(r"^( *)upstream fairkeel \{((?s:.*?))^\1\}", _conf())[0]
    return "\n".join(_find(r"^ *(keepalive\w* [^;]+;)", upstream))


def forwarding():
    """The server's own, which a plain route gets."""
    name = r"proxy_(?:set_header +\S+|http_version|redirect|\w*buffer\w*)"
    server = _without_lua_variables().partition("location / {")[0]
    return "\n".join(_find(rf"^ *({name} +.+?;)", server))


def _without_lua_variables():
    """A variable that only Lua sets becomes its default, which saves a peer the look-up."""
    text = _conf()
    declaration = r'map +"" +\$(\w+) *\{\s*default +([^;]+);\s*\}'
    defaults = dict(re.findall(declaration, text))
    text = re.sub(declaration, "", text)
    for _ in range(2):  # One default is another such variable.
        text = re.sub(r"\$(\w+)", lambda found: defaults.get(found[1], found[0]), text)
    return text


def _conf():
    flags = ["--redis=redis://127.0.0.1", f"--header-buffer-size={HEADER_BUFFER_SIZE}"]
    given = proxy.make_context("proxy", flags).params
    settings = ProxySettings(**{k: it for k, it in given.items() if not k.startswith("redis")})
    return render_conf(settings, NginxBuild("nginx", (), (1, 22, 1)), WorkerUser(0, ""))


def _find(pattern, text):
    found = re.findall(pattern, text, re.MULTILINE)
    assert found, f"nginx.conf no longer has {pattern}"
    return found
