#!/bin/bash
# Installs the missing Debian packages, and leaves none of their services running or enabled.
set -euo pipefail

packages=(
    python3-venv nginx libnginx-mod-http-lua lua-resty-core lua-cjson lua-nginx-redis
    lua-nginx-dns redis-server
)
services=(nginx redis-server haproxy prometheus)
policy=/usr/sbin/policy-rc.d

fail() {
    echo "$1" >&2
    exit 1
}

installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

command -v apt-get >/dev/null || fail "Set-up needs Debian 12 or 13; see docs/development.md."

case ${1:-} in
runtime) ;;
dev)
    # OpenResty's LuaJIT is luajit2 on Debian 12, and has become plain luajit on 13.
    if grep -qx VERSION_CODENAME=bookworm /etc/os-release; then jit=luajit2; else jit=luajit; fi
    packages+=("$jit" lua-busted lua-check haproxy wrk iproute2 git ca-certificates debootstrap)
    packages+=(prometheus) # for promtool
    packages+=(chromium)
    ;;
*) fail "Usage: $0 runtime|dev" ;;
esac

missing=()
for package in "${packages[@]}"; do
    installed "$package" || missing+=("$package")
done
((${#missing[@]})) || exit 0

((EUID == 0)) || command -v sudo >/dev/null ||
    fail "Missing system packages, and no sudo. As root, run: $0 $1"

new_services=()
for service in "${services[@]}"; do
    installed "$service" || new_services+=("$service")
done

own_policy=false
restore() {
    if $own_policy; then as_root rm -f "$policy"; fi
    for service in "${new_services[@]}"; do
        installed "$service" || continue
        echo "Disabling the new system service $service: Fairkeel starts its own processes"
        # The machine's own policy may have let it start.
        $own_policy || as_root invoke-rc.d --quiet "$service" stop || true
        as_root update-rc.d "$service" disable
    done
}

echo "Installing system packages: ${missing[*]}"
as_root true
trap restore EXIT
# Debian starts a service on installation, unless this hook answers 101.
if [[ ! -e $policy && ! -L $policy ]]; then
    own_policy=true
    printf '#!/bin/sh\nexit 101\n' | as_root tee "$policy" >/dev/null
    as_root chmod 755 "$policy"
fi
# One broken third-party source should not stop us: if Debian's own is at fault, the install says.
as_root apt-get update --quiet || true
as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --quiet --yes --no-install-recommends --no-remove "${missing[@]}"
