# shellcheck shell=bash disable=SC2154
# What a watch needs that is left running: it waits cheaply, explains a first failure, bounds its cost, keeps its
# recording small, and follows a module that comes later. Then --cover on a patch, a range and a glob.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local tree guard
  tree=$(kernel_folder source)
  gcc -O2 -o load "$repository/testdata/waits/load.c"
  gcc -O1 -static -o guarded_calls "$repository/testdata/why/guarded_calls.c"
  gcc -w -O1 -rdynamic -o failing_calls "$repository/testdata/why/failing_calls.c"
  for folder in arch/x86/include drivers/net fs include; do bring "$tree/$folder"; done
  # The patch adds the first two tests of vfs_read.
  guard=$(line_number fs/read_write.c vfs_read FMODE_READ)
  mkdir -p a/fs b/fs
  cp "$tree/fs/read_write.c" b/fs
  sed "$guard,$((guard + 3))d" b/fs/read_write.c >a/fs/read_write.c
  diff -u {a,b}/fs/read_write.c >added.patch || true
  sed 's/FMODE_CAN_READ/FMODE_OTHER/' added.patch >other.patch
  bring_jq
  remember tree guard
  boot_with clearcpuid=cx16
  allow_seconds 240
}

has_answers() { (($(grep -c '^{' tracer.out) >= $1)); }
has_fewer_probes() { (($(grep -vc DISABLED /sys/kernel/debug/kprobes/list) < $1)); }
reaches_module() { ./failing_calls tun_chr_write_iter >/dev/null && sleep 1 && grep -q '"made_at":{"function":"tun_chr_write_iter"' tracer.out; }
is_dropping() { ./load read 20000 >/dev/null && grep -q 'The hottest that were not named are dropped' tracer.err; }

test_first_failure() {
  start_tracer -s "$tree" --why openat --returns ENOTDIR --format=json
  ./load open 20000 >/dev/null
  cat /etc/passwd/below 2>/dev/null || wait_until has_answers 1
  end_tracer TERM
  check_equal "the first failure gets its line, after many successes" \
    "$(query 'map([.certain, .made_at.function, .made_at.source])')" '[[true,"link_path_walk","return -ENOTDIR;"]]'
  check_equal "and no probe had to go for its cost" "$(grep -c dropped <<<"$err")" 0
}

# Both statements of generic_permission that return EACCES are one instruction.
test_shared_instruction() {
  start_tracer -s "$tree" --why openat --returns EACCES --format=json
  ./guarded_calls private >/dev/null
  wait_until grep -q 'The branches have probes now' tracer.err
  ./guarded_calls private >/dev/null
  wait_until has_answers 2
  end_tracer TERM
  check_match "a shared instruction gives candidates" "$(query '.[0] | [.certain, .chain[-1].candidates[].source]')" '^\[false,.*S_ISDIR'
  check_match "and the next failure settles it" "$(query '.[1] | [.certain, .made_at.function, .because[].source]')" '^\[true,"generic_permission".*S_ISDIR'
}

test_later_module() {
  has_tun || { skip "a module that is loaded later" "this kernel has no tun module" && return; }
  ! [[ -d /sys/module/tun ]] || rmmod tun
  start_tracer -s "$tree" --why write --returns EBADFD --format=json
  load_tun
  wait_until reaches_module || true
  end_tracer TERM
  check_match "a module that is loaded later is followed" "$(query 'map(.made_at.source)')" 'return -EBADFD'
}

test_bound() {
  start_tracer -s "$tree" --cover 'vfs_rea[d]' --cover rw_verify_area --max-overhead 2 --format=json
  wait_until is_dropping || true
  ./load read 20000 >/dev/null
  ./failing_calls vfs_read >/dev/null
  check_at_least "the kernel has taken probes out" "$(grep -c DISABLED /sys/kernel/debug/kprobes/list)" 3
  end_tracer TERM
  check_match "hot probes go, and it says where" "$err" 'dropped for their cost in vfs_read\. '
  check_equal "a hot line has run, without a count" "$(query "map(select(.line == $guard) | [.ran, .count])")" '[[true,null]]'
  check_equal "a cold line is still counted" "$(query "map(select(.line == $guard + 1) | [.ran, .count])")" '[[true,1]]'
  check_at_least "a named function keeps its counts" "$(query 'map(select(.function == "rw_verify_area").count) | max')" 40000
}

test_record_size() {
  attempt probe --trace 'vfs_read count' --comm load --record small.rec --record-size 16K -- ./load read 3000
  check_at_least "a recording stays within its size" 16384 "$(stat -c %s small.rec)"
  local newest=${out%$'\n'*}
  attempt probe --report small.rec
  check_equal "it has the newest hit" "$(grep -cF -- "$(grep vfs_read <<<"$newest" | tail -n 1)" <<<"$out")" 1
  check_match "and says that older ones are gone" "$err" '[0-9]{3,} lost: the recording has kept only the newest'
}

test_patch() {
  attempt probe -s "$tree" --patch added.patch -- ./failing_calls vfs_read
  check_match "a patch's lines are judged" "$status $out" "^0 .*Of 4 lines in changed statements, 3 ran and 1 never did"
  attempt probe -s "$tree" --patch added.patch --no-counts -- ./load read 100
  check_match "and those that never ran are listed" "$out" "These never ran: fs/read_write.c:$((guard + 1)), fs/read_write.c:$((guard + 3))"
  attempt probe -s "$tree" --patch other.patch -- true
  check_match "a hunk that does not fit is named" "$status $err" '^[12].. .*The hunk @@ -[0-9]+.* of fs/read_write.c does not fit'
  attempt probe -s "$tree" --cover "fs/read_write.c:$guard-$((guard + 1))" --format=json -- ./failing_calls vfs_read
  check_equal "a range has only its own lines" "$(query 'map([.line, .ran])')" "[[$guard,true],[$((guard + 1)),true]]"
  attempt probe -s "$tree" --cover fs/namei.c -- true
  check_match "a file that takes too many probes is refused" "$status $err" '^[12].. .*fs/namei.c takes [0-9]+ probes.*Narrow it down'
}

test_no_counts() {
  local before
  start_tracer -s "$tree" --cover vfs_read --no-counts
  before=$(sed -n 's/^Tracing with \([0-9]*\).*/\1/p' tracer.err)
  ./load read 100 >/dev/null
  attempt wait_until has_fewer_probes $((before - 3))
  check_equal "without counts, the probes of lines that ran go" "$status" 0
  end_tracer TERM
  check_match "and the lines say so" "$out" "ran: +$guard:"
}

run() {
  grep -q debugfs /proc/mounts || mount -t debugfs none /sys/kernel/debug
  test_first_failure
  test_shared_instruction
  test_later_module
  test_bound
  test_record_size
  test_patch
  test_no_counts
}
