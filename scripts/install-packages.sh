#!/usr/bin/env bash
# Installs the system packages that are missing, or says how to.
# Arguments are further programs to require, each in a package of its own name.
set -euo pipefail

has() { command -v "$1" > /dev/null; }
has_postgres() { has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' > /dev/null || compgen -G '/usr/pgsql-*/bin/initdb' > /dev/null; }

if ! has cargo; then
  echo "Rust is missing. Install it from https://rustup.rs and run this again." >&2
  exit 1
fi

missing=()
for program in g++ curl unzip "$@"; do has "$program" || missing+=("$program"); done
python3 -c 'import pip, ensurepip' 2> /dev/null || missing+=(python3-pip python3-venv)
has_postgres || missing+=(postgresql)
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo -n)
if has apt-get && "${as_root[@]}" true 2> /dev/null; then
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
  # Debian starts a Prometheus that listens on every address. The tests start their own, on loopback.
  if [[ " ${missing[*]} " == *" prometheus "* ]]; then
    "${as_root[@]}" systemctl disable --now prometheus 2> /dev/null || true
  fi
else
  echo "Some packages are missing. On Debian or Ubuntu, run:" >&2
  echo "  sudo apt-get install ${missing[*]}" >&2
  echo "On other systems, install their equivalents (the PostgreSQL server, not only the client)." >&2
  exit 1
fi
