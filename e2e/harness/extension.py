"""The hand-written nginx.conf that the docs show."""

import re
import shutil
from pathlib import Path

from e2e.harness.proxy import Proxy

ROOT = Path(__file__).parents[2]


(DOCUMENTED,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs/extension.md").read_text(), re.S)


NGINX = shutil.which("nginx") or "/usr/sbin/nginx"


WITHOUT_RESPONSE = {'header_filter_by_lua_block { require("fairkeel").response() }': ""}


def own_nginx(lab, redis_url, edits=()):
    proxy, folder = lab.keep(Proxy()), lab.subfolder("nginx")
    folder.chmod(0o777)
    (folder / "modules").symlink_to("/usr/lib/nginx/modules")
    kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
    local_files = "".join(f"{kind}_temp_path temp;" for kind in kinds) + "access_log off;"
    conf = "include /etc/nginx/modules-enabled/*.conf; daemon off; pid pid;\n" + DOCUMENTED
    for old, new in {
        "/opt/fairkeel": str(ROOT),
        "/var/lib/fairkeel/": "",
        "redis://127.0.0.1:6379": redis_url,
        "127.0.0.1:8080": proxy.address,
        "127.0.0.1:10254": proxy.status_address,
        "http {": "http {" + local_files,
        **dict(edits),
    }.items():
        assert old in conf
        conf = conf.replace(old, new)
    (folder / "nginx.conf").write_text(conf)
    argv = [NGINX, "-p", "./", "-c", "nginx.conf", "-e", "stderr"]
    proxy.process = lab.process(argv, cwd=folder)
    return proxy


async def start(lab, config, edits=()):
    redis = await lab.redis()
    proxy = own_nginx(lab, redis.url, edits)
    proxy.control = lab.control(config, redis.url)
    return await proxy.up()


def documented_edits():
    def side(hunk, sign):
        return "\n".join(line[1:] for line in hunk.splitlines() if line[0] in (" ", sign))

    diffs = re.findall(r"```diff\n(.*?)```", (ROOT / "docs/extension.md").read_text(), re.S)
    return {side(hunk, "-"): side(hunk, "+") for diff in diffs for hunk in diff.split("\n\n")}
