#!/usr/bin/env bash
# The command line: perf's usage errors, statuses and abbreviations.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
server=$(fixture server-pie)

# expect_usage TEXT ARGUMENT...
expect_usage() {
  run "$PROBE" "${@:2}"
  expect_error "probe ${*:2}" 129 "$1" Usage:
}
expect_usage "no action"
expect_usage "no action" -v
expect_usage "unknown option \`frobnicate'" --frobnicate
expect_usage "Did you mean --list" --lsit
expect_usage "unknown switch \`Z'" -Z
for letter in a d D L V k m x s; do expect_usage "Error: switch \`$letter' requires a value" -$letter; done
expect_usage "Error: option \`add' requires a value" --add
expect_usage "takes no value" --force=yes f
expect_usage "Error: switch \`d' cannot be used with switch \`a'" -a f -d f
expect_usage "Error: switch \`L' cannot be used with switch \`l'" -l -L f
expect_usage "Ambiguous option: de" --de f
expect_usage "'-' is not supported" -
expect_usage "another command except --add" -D f count
expect_usage "-v and -q are exclusive" -v -q -l
expect_usage "Don't use --list with --exec" -x app -l
expect_usage "-x/-m must follow" -D f -x app
expect_usage "text, perf, json, folded, lcov or html" --format=xml -l
expect_usage "numerical value" --max-probes=many -D f
expect_usage "numerical value" --max-probes=-1 -D f
expect_usage "--bootconfig goes with -D" --bootconfig -a f
expect_usage "exclude each other" --bootconfig --format=json -D f
expect_usage "Did you mean --format" --forma=perf -l
expect_usage "--long goes with --list" --long -D f
expect_usage "--in goes with --add or" --in f -l
expect_usage "--comm takes one name" --comm a --comm b -l
expect_usage "has no dry run" -n --trace f -p 1 -- true # Were that let through, -p with a command would still be refused.
expect_usage "not a process id" --target-ns=self -l
expect_usage "doesn't accept arguments" -V 'f count'
for filter in '(a' 'a|' '&' 'a)'; do expect_usage "$filter" -d "$filter"; done

for spec in '' = f+ f@ f:-1 f:x f:3+4 f+4%return f:3%return 'f:3;x' f%exit f@a.c@b.c @a.c +4 9e=f a-b=f a:b:c=f \
  f:99999999999999999999 f+0x1ffffffffffffffff '"f' 'f a[' 'f a[1x]' 'f a->' 'f 1x=a' 'f%return count' '0x10 count'; do
  expect_usage "Semantic error :" -D "$spec"
done
for range in f:5-2 f:x f:1+ 'f;x' f:1-2-3; do expect_usage "Semantic error :" -L "$range"; done

run "$PROBE" f:x
expect_error "a bad spec among the words is EINVAL" 234 "Semantic error :" "Error: Command Parse Error."

DEFINITION="p:probe/read_file read_file+0"
for words in "--vmlinux=$image --definition=read_file" "--vm $image --def read_file" "-k$image -Dread_file" \
  "-fnk $image -D read_file" "-D read_file -k $image" "-k $image --max-p 5 --no-inl --dry --forc -D read_file" \
  "-k $image --no-demangle --no-force --no-verbose -D read_file"; do
  read -ra arguments <<<"$words"
  run "$PROBE" "${arguments[@]}"
  expect_out "probe ${words//$image/vmlinux}" "$DEFINITION"
done

probe --for read_file
expect_status "an abbreviation of perf's still means perf's option" 0
set_kprobes
probe read_file count -n
expect_error "an option behind the spec is refused" 129 "put -n before it"
expect_equal "and nothing is written" "$(kprobes)" ""
probe read_file '-8(%sp)'
expect_match "an argument may start with a dash" "$(kprobes)" ' -8\(%sp\)$'

run "$PROBE" "$server" serve
expect_equal "a first word that is a path is the target" "$(uprobes)" \
  "p:probe_server/serve $server:$(symbol_offset "$server" serve)"

run "$PROBE" --help
mapfile -t options < <(printf -- '--%s\n' add definition del list line vars funcs vmlinux module exec source force dry-run \
  max-probes no-inlines filter externs range bootconfig cache symfs target-ns demangle demangle-kernel verbose quiet \
  format tracefs kallsyms debug-dir in allow-missing long no-index pid index build-id find-debug apply)
expect_contains "--help has every option, on stdout" "$status $out" "0 probe" "${options[@]/%/ }"
run "$PROBE" --version
expect_match "--version" "$status $out" '^0 probe [0-9]+\.[0-9]+'
