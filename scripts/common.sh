# What the scripts share: the project's root as the working folder, and installing what is missing.
# A script states each thing it needs with `need`, then calls `install_missing` once.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs=$(getconf _NPROCESSORS_ONLN)
missing_packages=()

die() {
    printf '%s\n' "$@" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }
has_header() { echo "#include <$1>" | ${CC:-cc} -E -x c - >/dev/null 2>&1; }

# need PACKAGE TEST...: asks for a Debian package unless the test succeeds.
need() { "${@:2}" || missing_packages+=("$1"); }

install_missing() {
    ((${#missing_packages[@]})) || return 0
    local advice=("These are missing, by their Debian names: ${missing_packages[*]}"
        "Install them, or your system's equivalents, and run this again.")
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    has apt-get || die "${advice[@]}"
    if ((EUID != 0)); then
        has sudo || die "${advice[@]}"
        apt=(sudo "${apt[@]}")
    fi
    echo "Installing ${missing_packages[*]}"
    "${apt[@]}" update || true # one stale source need not stop the installation
    "${apt[@]}" install -y --no-install-recommends "${missing_packages[@]}" >/dev/null || die "${advice[@]}"
    missing_packages=()
}

need_build_tools() {
    local compiler=${CC:-cc}
    need gcc has "${compiler%% *}"
    need libc6-dev has_header stdio.h
    need zlib1g-dev has_header zlib.h
    need make has make
    need cmake has cmake
}

# Releases of clang-format lay code out differently, so the project keeps to one wherever it can be had.
llvm_release=14

# The name of an LLVM tool, of the project's release if that is installed.
llvm_tool() { if has "$1-$llvm_release"; then echo "$1-$llvm_release"; else echo "$1"; fi; }

need_llvm_tool() {
    has "$1-$llvm_release" && return
    if has apt-cache && apt-cache show "$1-$llvm_release" >/dev/null 2>&1; then
        missing_packages+=("$1-$llvm_release")
    else
        need "$1" has "$1"
    fi
}

has_venv() { python3 -c 'import ensurepip, venv' 2>/dev/null; }

# Puts the tools of requirements-dev.txt first on the PATH, in .venv.
use_python_tools() {
    if ! cmp -s requirements-dev.txt .venv/requirements-dev.txt || ! .venv/bin/pip --version >/dev/null 2>&1; then
        python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
            die "The checks need Python 3.11 or later, and python3 is $(python3 --version)." \
                "Put a newer python3 first on the PATH."
        echo "Installing requirements-dev.txt in .venv"
        python3 -m venv --clear .venv
        .venv/bin/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
        cp requirements-dev.txt .venv/
    fi
    PATH=$PWD/.venv/bin:$PATH
}

c_files() { find . \( -path './build*' -o -path './.*' \) -prune -o -name '*.[ch]' -print | sort; }
