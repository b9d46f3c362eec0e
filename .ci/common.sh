# Shared by the slow checks. Source it; it leaves the shell in the repository's root.
#
# Toolchains and build output go to $HEAPZONES_CI_CACHE, by default ~/.cache/heapzones-ci.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${HEAPZONES_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/heapzones-ci}
host=x86_64-unknown-linux-gnu
# conda-forge has this version's sources, and its standard library for the other targets.
cross_version=1.94.0
# What run_suite builds.
features=(--all-features)

# build_in NAME: gives a check its own build folder, since its flags would rebuild everything.
build_in() {
    export CARGO_TARGET_DIR=$cache/target/$1 CARGO_INCREMENTAL=0
}

# need_debian COMMAND PACKAGE...: installs the packages unless the command is there.
need_debian() {
    command -v "$1" >/dev/null && return
    shift
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# use_rust VERSION [PACKAGE...]: puts conda-forge's Rust first on the path, with extra packages
# such as rust-src or rust-std-TARGET.
use_rust() {
    local version=$1 prefix=$cache/rust-$1 missing=() package
    shift
    for package in rust "rust-std-$host" "$@"; do
        compgen -G "$prefix/conda-meta/$package-$version-*.json" >/dev/null || missing+=("$package=$version")
    done
    if [ ${#missing[@]} -gt 0 ]; then
        if ! command -v micromamba >/dev/null; then
            echo "this check gets Rust $version from conda-forge: install micromamba first" >&2
            exit 1
        fi
        local verb=install
        [ -d "$prefix/conda-meta" ] || verb=create
        micromamba "$verb" -y -q -c conda-forge --no-deps -p "$prefix" "${missing[@]}"
    fi
    export PATH=$prefix/bin:$PATH
    rustc --version | grep -F " $version "
}

# run_suite CARGO_ARGUMENT...: the library's tests, without the loom models, which use no real
# threads, and the doc examples, which would each need a build of their own. Everything is
# several times slower here, so the generated tests and the long lives are cut short.
# `--test NAME` selects a test binary.
run_suite() {
    export PROPTEST_CASES=${PROPTEST_CASES:-16} HEAPZONES_TEST_PERCENT=${HEAPZONES_TEST_PERCENT:-1}
    [[ " $* " == *" --test "* ]] || set -- --tests "$@"
    cargo test --locked --package heapzones "${features[@]}" --no-fail-fast "$@"
}
