#!/bin/bash
# Rewrites requirements-dev.lock from a clean install. Run it on the oldest supported Python.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
/usr/bin/python3 -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --editable '.[dev]'
{
    echo "# The versions that \`make setup\` installs. Written by \`make lock\`."
    "$scratch/venv/bin/pip" freeze --exclude-editable
} >"$scratch/lock"
cp "$scratch/lock" requirements-dev.lock
