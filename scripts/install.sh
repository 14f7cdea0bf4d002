#!/bin/sh
# Installs edgeagent from the wheel folder that this file lies in, with no network. wheels.py puts it there.
set -eu
target=${1:?usage: [PYTHON=python3.11] sh install.sh FOLDER, such as /opt/edgeagent}
python=${PYTHON:-python3}
wheels=$(cd "$(dirname "$0")" && pwd)

made=$(head -n 1 "$wheels/requirements.txt")
needed="# for $(uname -m) and Python $("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')"
if [ "$made" != "$needed" ]; then
  echo "error: these wheels are ${made#\# }, but this machine needs them ${needed#\# }" >&2
  exit 2
fi

# Debian leaves pip out of a bare Python, so the folder brings its own.
"$python" -m venv --without-pip "$target"
set -- "$wheels"/pip-*.whl
PIP_CONFIG_FILE=/dev/null "$target/bin/python" "$1/pip" --isolated install --quiet --no-index \
  --find-links "$wheels" --force-reinstall --require-hashes --requirement "$wheels/requirements.txt"
echo "installed $target/bin/edgeagent"
