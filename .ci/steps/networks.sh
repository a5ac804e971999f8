# An x86 processor without VNNI picks the same candidates as this one.
set -euo pipefail
if [ "$(uname -m)" = x86_64 ]; then
  here=$(.venv/bin/python tests/networks/picks.py)
  haswell=$(qemu-x86_64 -cpu Haswell .venv/bin/python tests/networks/picks.py)
  diff <(echo "$here") <(echo "$haswell")
fi
