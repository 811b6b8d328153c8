#!/usr/bin/env bash
# Sets up an environment if there is none, then hands over to `sgga` or pytest.
set -euo pipefail

usage() {
    cat <<'END'
./run_all.sh [NAMES] [--quick] [--out DIR] [--workers N] [--fresh] [--scheduler ADDRESS]
                                  run the notebooks; write every figure, table and verdict
./run_all.sh --setup              only install; `source .sgga-env/bin/activate` then gives you `sgga`
./run_all.sh --lab                open copies of the notebooks in JupyterLab, and compile the lessons meanwhile
./run_all.sh --book [--quick]     build the notebooks, report and manual into a site
./run_all.sh --test [ARGUMENTS]   run the tests; the arguments go to pytest

Needs Python 3.11 to 3.14 (to 3.13 on an Intel Mac); PYTHON names one. See docs/running.md.
END
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
own=$root/.sgga-env

task=reproduce
extra=notebooks
needs="sgga_core imagecodecs hatchling papermill jupyterlab anywidget"
arguments=()
for argument in "$@"; do
    case $argument in
        -h | --help) usage; exit ;;
        --setup) task=setup extra=test; continue ;; # the test extra serves every command
        --lab) task=lab; continue ;;
        --book) task=book extra=book needs="$needs myst_nb"; continue ;;
        --test) task=test extra=test needs="$needs pytest"; continue ;;
        --scheduler*) extra=notebooks,cluster needs="$needs distributed" ;;
    esac
    arguments+=("$argument")
done

has_packages() {
    # shellcheck disable=SC2086
    "$1" -I -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' \
        $needs 2>/dev/null
}

# The newest Python for which everything in requirements.txt has a wheel.
newest=14
[ "$(uname -sm)" != "Darwin x86_64" ] || newest=13

can_set_up() {
    "$1" -c "import sys, ensurepip, venv; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, $newest))" 2>/dev/null
}

find_python() {
    local names=(python3 python python3.14 python3.13 python3.12 python3.11)
    [ -z "${PYTHON:-}" ] || names=("$PYTHON")
    for name in "${names[@]}"; do
        if has_packages "$name" || can_set_up "$name"; then
            echo "$name"
            return
        fi
    done
    echo "Error: found no Python 3.11 to 3.$newest with its venv module${PYTHON:+ at $PYTHON}." \
        "Install one, or set PYTHON to its path." >&2
    return 1
}

# The stamp is absent while pip works, so a set-up that was interrupted starts afresh.
set_up() {
    local stamp=$own/installed key installed
    key=$({ echo "$root"; cat "$root/requirements.txt" "$root/pyproject.toml"; } | cksum)
    if grep -qsxF "$key" "$stamp" && [ -x "$own/bin/python" ]; then
        grep -qxF -e "$extra" -e test "$stamp" && return # the test extra holds all the others
        installed=$(cat "$stamp")
        rm "$stamp"
    else
        installed=$key
        rm -rf "$own"
        "$1" -m venv "$own"
    fi
    echo "Installing sgga[$extra] into $own. This happens once, and takes a minute or two." >&2
    (cd "$root" && "$own/bin/python" -m pip install --quiet --disable-pip-version-check \
        --constraint requirements.txt --editable ".[$extra]")
    printf '%s\n' "$installed" "$extra" >"$stamp"
}

python=$(find_python)
if [ "$task" = setup ] || [ "$(command -v "$python")" = "$own/bin/$python" ] || ! has_packages "$python"; then
    set_up "$("$python" -c 'import os, sys; print(os.path.realpath(sys.executable))')"
    python=$own/bin/python
    if [ "$(command -v sgga)" != "$own/bin/sgga" ]; then
        printf "For the manual's commands, such as sgga, first type: source %q\n" "$own/bin/activate" >&2
    fi
fi
[ "$task" != setup ] || exit 0

# This clone's code runs, even where the active environment holds another copy.
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}
if [ "$task" = test ]; then
    cd "$root"
    exec "$python" -m pytest ${arguments[@]+"${arguments[@]}"}
fi
exec "$python" -m sgga_suite "$task" ${arguments[@]+"${arguments[@]}"}
