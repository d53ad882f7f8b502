#!/usr/bin/env bash
# install_packages.sh GROUP...: installs the Debian or Ubuntu packages that are missing. Elsewhere it names them.
set -euo pipefail
exec >&2

# Of "a|b" either will do, and the first is installed.
packages_of() {
  case $1 in
    product)
      echo g++ cmake ninja-build 'pkgconf|pkg-config' ca-certificates libfmt-dev libspdlog-dev nlohmann-json3-dev \
        libcli11-dev 'libcurl4-openssl-dev|libcurl4-gnutls-dev' libssl-dev libpcre2-dev libutf8proc-dev libedit-dev \
        libhwloc-dev libxxhash-dev libkissfft-dev libsndfile1-dev prometheus-cpp-dev 'libboost1.81-dev|libboost1.83-dev'
      ;;
    tests) echo libgtest-dev libgmock-dev libbenchmark-dev 'libboost-context1.81-dev|libboost-context1.83-dev' \
      python3-dev python3-venv iproute2 zsh fish groff-base 'chromium|chromium-browser' ;;
    mpi) echo libopenmpi-dev openmpi-bin ;;
    arm) echo qemu-user && [[ $(uname -m) == aarch64 ]] || echo g++-aarch64-linux-gnu ;;
    package) echo dpkg-dev file ;;
    wheel) echo python3-dev python3-venv ;;
    installs) echo bubblewrap git mmdebstrap ;;
    replicas) echo haproxy iproute2 ;;
    growth) echo time ;;
    linters) echo clang-format-19 clang-tidy-22 ;;
    sanitizers) echo clang-19 libclang-rt-19-dev lld-19 llvm-19 ;;
    ci) echo make ccache ;;
    *) echo "no group of packages is called $1" >&2 && return 1 ;;
  esac
}

is_installed() {
  local choices
  IFS='|' read -ra choices <<<"$1"
  [[ $(dpkg-query --show --showformat '<${db:Status-Status}>' "${choices[@]}" 2>/dev/null) == *'<installed>'* ]]
}

missing=()
for group in "$@"; do
  packages=$(packages_of "$group")
  for package in $packages; do
    is_installed "$package" || missing+=("${package%%|*}")
  done
done
((${#missing[@]} > 0)) || exit 0

if ! command -v apt-get >/dev/null; then
  echo "This needs your system's equivalents of these Debian packages: ${missing[*]}"
  exit 0
fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
((EUID == 0)) || apt=(sudo "${apt[@]}")
echo "Installing ${missing[*]}"
"${apt[@]}" update || true # one unreachable source need not stop the installation
if ! "${apt[@]}" install -y --no-install-recommends --no-remove "${missing[@]}" >/dev/null; then
  echo "Could not install them. As root, run: apt-get update && apt-get install ${missing[*]}"
  exit 1
fi
