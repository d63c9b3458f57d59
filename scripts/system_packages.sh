#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing. In shell, as Python may be one of them.
set -euo pipefail

packages=(
  ca-certificates debian-archive-keyring python3 python3-venv g++ pkg-config meson ninja-build catch2
  libzstd-dev libcli11-dev libfmt-dev libprotozero-dev libisal-dev zlib1g-dev rapidjson-dev
  libiberty-dev libunwind-dev libdw-dev libutfcpp-dev libsqlite3-dev ccache
)

# On other systems the user installs the equivalents, and Meson names any that it cannot find.
command -v dpkg-query >/dev/null || exit 0

# Triton compiles its launchers against Python's headers.
case ${1:-} in test | simulate | gpu-check) packages+=(python3-dev) ;; esac

# Debian's, for the tests of the report. Ubuntu has it only as a snap.
if [[ ${1:-} == test ]] && grep -qsx ID=debian /etc/os-release; then packages+=(chromium); fi

# dpkg-query fails for a package that it has never heard of, which is an answer too.
states=$(dpkg-query -W -f '${Package}=${db:Status-Status}\n' "${packages[@]}" 2>/dev/null || true)
missing=()
for package in "${packages[@]}"; do
  grep -qxF "$package=installed" <<<"$states" || missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "dev: packages are missing and there is no sudo. As root: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  apt=(sudo "${apt[@]}")
fi
echo "dev: installing ${missing[*]}" >&2
# One unreachable source fails the update, yet the others may hold all that we need.
"${apt[@]}" update >&2 || true
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2
