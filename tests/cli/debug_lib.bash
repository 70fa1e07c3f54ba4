# shellcheck shell=bash
# What the debug-information suites share: the sources of testdata/debug.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

SOURCES=$TESTDATA/debug

declare -A marked_line
read_markers marked_line "$SOURCES"/*.[ch]

# How far a marked line is below the declaration of its function.
export DEPOSIT_BODY=$((marked_line[deposit_body] - marked_line[deposit]))
export PLUGIN_BODY=$((marked_line[plugin_body] - marked_line[plugin_work]))

# build_ledger OUTPUT [FLAG...]: built where the sources are, so that the DWARF has their bare names.
build_ledger() { (cd "$SOURCES" && gcc -g -O2 "${@:2}" ledger.c main.c -o "$SCRATCH/$1"); }

forget_downloads() { rm -rf "$XDG_CACHE_HOME/debuginfod_client"; }
