# shellcheck shell=bash
# What scripts/run, scripts/test and .ci/run share. They source it from the top of the checkout.

# shellcheck disable=SC2034
build_packages=(
  g++ cmake ninja-build pkg-config libfmt-dev libcli11-dev nlohmann-json3-dev libxxhash-dev
  libhwloc-dev libopenmpi-dev openmpi-bin libgloo-dev
  zlib1g-dev libfast-float-dev ocl-icd-opencl-dev pocl-opencl-icd dataset-fashion-mnist
  libclblast-dev libvkfft-dev python3-venv
)

# With these, the compiler's cache shares objects between builds that lie at the top of a checkout,
# here or below. The builds that pip starts would otherwise have another locale and compiler's name,
# and the wheel's newer CMake puts -std at another place among the flags.
export CCACHE_BASEDIR=$PWD CCACHE_SLOPPINESS=locale CCACHE_IGNOREOPTIONS=-std=c++20 CXX=${CXX:-c++}

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

find_conda() { type -P micromamba || type -P mamba || type -P conda; }

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu; these packages must be there already: $*" >&2
    return
  fi
  local package absent=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || absent+=("$package")
  done
  [ ${#absent[@]} -gt 0 ] || return 0
  echo "Installing ${absent[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${absent[@]}"
}

# Debian 12 has no Arrow, so its libraries come from its makers' wheel. Only Parquet needs them.
install_arrow() {
  if compgen -G 'build/venv/lib/python3*/site-packages/pyarrow' >/dev/null; then return; fi
  echo "Installing Arrow in build/venv" >&2
  { /usr/bin/python3 -m venv build/venv &&
    build/venv/bin/pip install -q --no-deps "$(grep '^pyarrow==' tests/requirements.txt)"; } ||
    echo "Arrow could not be installed, so stoker-boost will not read Parquet." >&2
}

# configure FOLDER [OPTION]...
configure() {
  local generator=()
  [ -f "$1/CMakeCache.txt" ] || generator=(-G Ninja)
  cmake -B "$@" "${generator[@]}" --log-level=WARNING
}
