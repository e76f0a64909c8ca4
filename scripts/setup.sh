# shellcheck shell=sh
# Sourced by the other scripts. Everything goes into .venv and .tools in this checkout, so
# nothing needs root, and no system service is installed. Homebrew is the one exception.

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd)
tools=$root/.tools
python=$root/.venv/bin/python

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }

use_tools() {
    PATH=$root/.venv/bin:$tools/conda/bin:$tools/debian/usr/bin:$PATH
    for libraries in "$tools"/debian/usr/lib/*-linux-* "$tools"/debian/lib/*-linux-*; do
        [ ! -d "$libraries" ] || export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    done
    hash -r
}

private_apt() {
    apt-get -qq -o Debug::NoLocking=1 -o "Dir::State::Lists=$tools/apt/lists" \
        -o "Dir::Cache=$tools/apt" -o "APT::Sandbox::User=$(id -un)" "$@" >&2
}

from_debian() {
    has apt-get || return
    say "Unpacking $* from the system's apt packages into $tools"
    mkdir -p "$tools/apt/lists/partial" "$tools/apt/archives/partial"
    private_apt update || say "Some package lists are out of reach; trying with the others."
    private_apt install --yes --download-only --reinstall --no-install-recommends "$@" || return
    for package in "$tools"/apt/archives/*.deb; do
        dpkg-deb --extract "$package" "$tools/debian" || return
    done
    rm -rf "$tools/apt"
    use_tools
}

from_homebrew() {
    has brew || return
    say "Installing $1 with Homebrew"
    brew install "$1" >&2
}

from_conda_forge() {
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return
    say "Installing $1 from conda-forge into $tools"
    "$conda" create --quiet --yes --prefix "$tools/conda" --override-channels -c conda-forge "$1" >&2
    use_tools
}

has_redis() {
    server=$(command -v redis-server || command -v valkey-server) &&
        "$server" --version | grep -Eq ' v=(6\.[2-9]|[7-9]\.|[1-9][0-9])'
}

need_redis() {
    has_redis || { from_debian redis-server redis-tools && has_redis; } || from_homebrew redis ||
        from_conda_forge redis-server || say "Could not install Redis 6.2 or later."
}

find_python() {
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            printf '%s\n' "$candidate"
            return
        fi
    done
    say "Rillfit needs Python 3.11 or later. Install it, or name it in PYTHON."
    return 1
}

create_environment() {
    base=$(find_python)
    say "Creating $root/.venv with $("$base" --version)"
    "$base" -m venv --clear --without-pip "$root/.venv"
    "$python" -m ensurepip --default-pip >/dev/null 2>&1 && return
    # Debian's Python lacks ensurepip until python3-venv is installed.
    from_debian python3-pip-whl
    set -- "$tools"/debian/usr/share/python-wheels/pip-*.whl
    "$python" "$1/pip" install --quiet --no-index "$1" >&2
}

# need_packages GROUP installs requirements/GROUP.txt and Rillfit itself, if either changed.
need_packages() {
    pins=$root/requirements/$1.txt
    stamp=$root/.venv/installed-$1
    wanted="$root $(cat "$pins" "$root/pyproject.toml" | cksum)"
    [ -x "$python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    "$python" -m pip --version >/dev/null 2>&1 || create_environment
    say "Installing the packages of requirements/$1.txt into $root/.venv"
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps \
        --requirement "$pins" --editable "$root" >&2
    printf '%s\n' "$wanted" >"$stamp"
}

need_kernels() {
    "$python" -m rillfit.cli.kernels >&2
}

use_tools
