# shellcheck shell=bash disable=SC2154,SC2016
# What has to work on every kernel, with nothing but the one program. scripts/check runs it with the static build.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() { :; }

# The first line of the body that starts in one place, with the variable at hand.
first_plain_line() {
  local line
  for line in {2..9}; do
    [[ $(probe -q -D "ksys_write:+$line count" | wc -l) != 1 ]] || break
  done
  echo "$line"
}

write_seven() { echo sample >/dev/null; }

run() {
  local line
  line=$(first_plain_line)
  # Where several lines start at one address, the name of the event says which was meant.
  local spec="ksys_write:+$line count" event=ksys_write_L$line
  attempt probe --add "$event=$spec"
  check_equal "a probe is added by line, with a variable" "$status $(installed)" "0 probe/$event"
  attempt probe -l
  check_match "it is listed by that line" "$(points)" "^probe:$event \(on ksys_write:\+?$line@fs/read_write.c with count\)"
  record "probe/$event" write_seven
  check_match "tracefs records the variable" "${hits[*]}" 'count=(0x)?7( |$)'
  attempt probe --trace "$spec" -- sh -c 'echo sample >/dev/null'
  if [[ $(uname -r) == 5.10.* ]]; then
    check_contains "--trace names the version that it needs" "$err" "needs Linux 5.15"
  else
    check_equal "and so does --trace" "$status $(arguments)" "0 count=7"
  fi
  attempt probe --add 'global=ksys_write pid_max_max'
  record probe/global write_seven
  check_match "a global is read" "${hits[*]}" 'pid_max_max=4194304'
  if grep -q '<argname>' "$tracefs/README"; then
    attempt probe --add 'all=ksys_write $arg*'
    record probe/all write_seven
    check_match "the kernel finds \$arg* in its BTF" "${hits[*]}" 'fd=.* count=(0x)?7( |$)'
  else
    skip "the kernel finds \$arg* in its BTF" "this kernel has no such arguments"
  fi
  attempt probe --del '*'
  check_equal "they are deleted" "$status $(installed)" "0 "
}
