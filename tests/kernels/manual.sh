#!/usr/bin/env bash
# The manual's links lead somewhere, and its examples work as they are printed, on Debian's 6.12 kernel. Of those that
# need a running kernel or a crash dump, only the options are checked; the guest's suites and dumps.sh test the rest.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"
# shellcheck source=tests/bench/inputs.bash
source "$REPOSITORY/tests/bench/inputs.bash"

pages=("$REPOSITORY"/README.md "$REPOSITORY"/Documentation/*.md)

# anchors PAGE: those that a Markdown renderer gives its headings.
anchors() { sed -nE '/^#+ /{s/^#+ //; s/[^A-Za-z0-9_ -]//g; s/ /-/g; s/.*/\L&/p}' "$1"; }

broken_links() {
  local link file
  while read -r link; do
    file=$1
    [[ $link == '#'* ]] || file=${1%/*}/${link%%#*}
    [[ -e $file ]] && { [[ $link != *'#'* ]] || grep -qxF -- "${link#*#}" <<<"$(anchors "$file")"; } || echo "$link"
  done < <(grep -oP '\]\(\K(?!https?:)[^) ]+(?=\))' "$1")
}

printf '%s\n' '# A --title' '[good](#a---title) [bad](#title) [bad](gone.md)' >sample.md
expect_lines 'a broken link is noticed' "$(broken_links ./sample.md)" '#title' gone.md
for page in "${pages[@]}"; do
  expect_equal "${page##*/}: every link has its target" "$(broken_links "$page")" ''
done
names=("${pages[@]:1}")
expect_contains 'the README lists every page' "$(grep '^| ' "${pages[0]}")" "${names[@]#"$REPOSITORY/"}"

missing_pages() {
  local name
  while read -r name; do
    [[ -e $REPOSITORY/$name ]] || echo "$name"
  done < <(grep -rhoIE 'Documentation/[a-z-]+\.md' "$REPOSITORY"/{Makefile,scripts,tests,testdata} | sort -u)
}
expect_equal 'the scripts and tests name only pages that exist' "$(missing_pages)" ''

# examples PAGE: its commands that call probe, without their prompts and comments.
examples() { sed -nE 's/^    ([$#] )?(sudo )?(([a-z][^|]* \| )?probe .*)/\3/p' "$1" | sed -E 's/  +# .*//'; }

help=$("$PROBE" --help)
unknown_options() {
  local page option
  while read -r option; do
    grep -qE -- "$option([^a-z-]|$)" <<<"$help" || echo "$option"
  done < <(for page in "${pages[@]}"; do examples "$page"; done | sed 's/ -- .*//' | grep -oP ' \K--[a-z-]+' | sort -u)
}
expect_equal 'every option of an example exists' "$(unknown_options)" ''

vmlinux=$("$REPOSITORY/scripts/kernels" 6.12-amd64)/vmlinux
sources=$("$REPOSITORY/scripts/kernels" 6.12-source)

# The examples leave it to probe to find or fetch the kernel. Here it is named, and nothing is downloaded.
probe() {
  local word words=()
  for word; do [[ $word == --fetch ]] || words+=("$word"); done
  # A recording is of one build, and Debian's versions rotate.
  [[ " $* " == *' --report '* ]] || words=(-k "$vmlinux" -s "$sources" "${words[@]}")
  "$PROBE" "${words[@]}"
}

# These stand in for the reader's files and tools.
read -r address size < <(nm -S "$vmlinux" | awk '$4 == "current_time" { print "0x" $1, "0x" $2 }')
make_oops current_time "$address" "$size"
mv oops oops.txt
cp "$TESTDATA/recordings/v4-cause.rec" keepidle.rec
cp keepidle.rec read.rec
cp keepidle.rec openat.rec
dmesg() { cat oops.txt; }
perf() { "$PROBE" -k "$vmlinux" --resolve tcp_sendmsg_locked --format=json | jq -r .link_address; }
read_size=$(kallsyms_size vfs_read)

# No example may reach this machine's kernel, so an action runs only if it is listed here.
offline=' (-[aDdlLVF]|--(resolve|decode|explain|annotate|apply|report|build-id|find-debug))( |$)|^probe '\''[^'\'']*'\''$'
needs_more='--(trace|why|time|stacks|cover|steps|stuck|core)| -x \./| -- '
for page in "${pages[@]}"; do
  set_kprobes
  while read -r example; do
    [[ $example =~ $offline && ! $example =~ $needs_more ]] || continue
    command=${example/-p 1234/-p $$}
    run eval "${command/\/0x370//$read_size}" </dev/null
    expect_status "${page##*/}: $example" 0
  done < <(examples "$page")
done
