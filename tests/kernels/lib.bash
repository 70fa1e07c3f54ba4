# shellcheck shell=bash
# What the suites on Debian's kernels share. Versions rotate, so lines and addresses are looked up, never stated.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cli/frames.bash"

# use_debian NAME: sets `folder`, `image` and `sources`. Reading a whole kernel as read_image does would take minutes.
use_debian() {
  folder=$("$REPOSITORY/scripts/kernels" "$1")
  sources=$("$REPOSITORY/scripts/kernels" "${1%-*}-source")
  image=$folder/vmlinux target=(-k "$folder/vmlinux")
}

# line_number FILE FUNCTION TEXT: of the first line of FUNCTION that holds TEXT. line_in counts from the declaration.
line_number() { awk -v name="$2" -v text="$3" "${@:4}" -f "$REPOSITORY/tests/support/find_line.awk" "$sources/$1"; }
line_in() { line_number "$@" -v relative=1; }

# debug_module NAME
debug_module() { find "$folder/usr/lib/debug" -name "$1.ko"; }

# locations DEFINITIONS: sorted, on one line.
locations() { cut -d' ' -f2 <<<"$1" | sort | xargs; }
