# shellcheck shell=bash disable=SC2154
# Adding, listing and deleting probes in the running kernel. The kernel's trace and lists are the witnesses.

prepare() {
  local rmdir_line dead_line rmdir_offset build_id
  rmdir_line=$(line_in fs/namei.c vfs_rmdir S_DEAD)
  dead_line=$(line_number fs/namei.c vfs_rmdir S_DEAD)
  nm "$(vmlinux)" >symbols
  rmdir_offset=$((0x$(sed -n 's/ T vfs_rmdir$//p' symbols) - 0x$(sed -n 's/ T _stext$//p' symbols)))
  rm symbols
  build_id=$(build_id_of "$(vmlinux)")
  remember rmdir_line dead_line rmdir_offset build_id
  gcc -g -O2 -nostdlib -static -no-pie -Wl,--entry=_text,--build-id=0x0123456789abcdef0123456789abcdef01234567 \
    -Wl,-Ttext=0xffffffff81000000 -mcmodel=kernel -fno-pic -o other-vmlinux "$repository/testdata/live/other_kernel.c"
  bring "$(command -v perf)"
}

# vfs_rmdir is called three times, and gets as far as marking the folder dead twice.
remove_folders() {
  mkdir -p first second full/inner
  rmdir first second full 2>/dev/null || true
}

# dont_mount is inlined in vfs_rmdir and in vfs_unlink.
remove_folder_and_file() {
  mkdir folder && : >file
  rmdir folder && rm file
}

hit_functions() { printf '%s\n' "${hits[@]}" | sed 's/^[^(]*(\([^+]*\).*/\1/' | xargs; }
hit_arguments() { printf '%s\n' "${hits[@]}" | sed 's/^[^)]*)//' | xargs; }
site_count() { grep -c ":$1 " "$tracefs/kprobe_events" || true; }

test_a_line() {
  local event=vfs_rmdir_L$rmdir_line sites
  attempt probe --add "vfs_rmdir:+$rmdir_line"
  check_equal "a line is added" "$status $(installed)" "0 probe/$event"
  sites=$(site_count "probe/$event")
  record "probe/$event" remove_folders
  check_match "it fires in the calls that reach the line" "$(hit_functions)" '^vfs_rmdir( vfs_rmdir)+$'
  check_equal "and in no other call" "${#hits[@]}" $((2 * sites))
  attempt probe -l
  check_equal "it lists as that line" "$(points | uniq)" "probe:$event (on vfs_rmdir:+$rmdir_line@fs/namei.c)"

  mkdir recorded
  attempt perf record -q -B -N -e "probe:$event" -o perf.data -- rmdir recorded
  attempt perf script -i perf.data -F comm,event
  check_equal "perf record records it" "$(sort -u <<<"$out" | xargs)" "rmdir probe:$event:"

  attempt probe --add "by_file=fs/namei.c:$dead_line"
  check_equal "FILE:LINE gives the same places" "$status $(sed -n 's/.*by_file //p' "$tracefs/kprobe_events")" \
    "0 $(sed -n "s/.*$event //p" "$tracefs/kprobe_events")"
  attempt probe --del "$event"
  check_equal "it is deleted, alone" "$status $err; $(installed)" "0 Removed event: probe:$event; probe/by_file"
}

test_return() {
  attempt probe --add "vfs_rmdir%return result=\$retval:s32"
  record probe/vfs_rmdir__return remove_folders
  check_equal "a return probe records 0, 0 and -ENOTEMPTY" "$(hit_arguments)" "result=0 result=0 result=-39"
}

test_probes_of_others() {
  printf '%s\n' 'p:hand/a_symbol vfs_rmdir' "p:hand/b_stext _stext+$rmdir_offset" \
    "r:hand/d_return vfs_rmdir \$retval" 'p:hand/e_return vfs_rmdir%return' >>"$tracefs/kprobe_events"
  attempt perf probe --add "vfs_rmdir:$rmdir_line"
  # The kernel names the place of perf's probe as symbol+offset, which is how a person would write it.
  record "probe/vfs_rmdir_L$rmdir_line" remove_folders
  [[ ${hits[0]:-} =~ \((vfs_rmdir\+0x[0-9a-f]+)/ ]]
  echo "p:hand/c_offset ${BASH_REMATCH[1]}" >>"$tracefs/kprobe_events"

  attempt probe -l
  listed() { points | sed -n "s/^$1 //p" | uniq; }
  check_equal "perf's event lists as its line" "$(listed "probe:vfs_rmdir_L$rmdir_line")" \
    "(on vfs_rmdir:+$rmdir_line@fs/namei.c)"
  check_equal "a hand-written symbol lists" "$(listed hand:a_symbol)" "(on vfs_rmdir@fs/namei.c)"
  check_equal "a hand-written _stext+N lists" "$(listed hand:b_stext)" "(on vfs_rmdir@fs/namei.c)"
  check_equal "a hand-written symbol+offset lists" "$(listed hand:c_offset)" "(on vfs_rmdir:+$rmdir_line@fs/namei.c)"
  check_equal "a hand-written r: probe lists" "$(listed hand:d_return)" "(on vfs_rmdir%return@fs/namei.c with arg1)"
  check_equal "a hand-written %return lists" "$(listed hand:e_return)" "(on vfs_rmdir%return@fs/namei.c)"

  local before
  before=$(<"$tracefs/kprobe_events")
  attempt probe --add ours=vfs_rmdir
  attempt probe --del ours
  check_equal "other people's probes survive an add and a delete" "$status $(<"$tracefs/kprobe_events")" "0 $before"
}

test_several_sites() {
  attempt probe --add dont_mount
  check_equal "the copies of an inlined function share one event" "$status $(installed)" "0 probe/dont_mount"
  record probe/dont_mount remove_folder_and_file
  check_equal "each copy fires once a call" "$(hit_functions)" "vfs_rmdir vfs_unlink"
  attempt probe -l
  check_equal "each copy is listed" "$(grep -c '^ *probe:dont_mount .*@' <<<"$out")" "$(site_count probe/dont_mount)"
  attempt probe --in vfs_unlink --add one=dont_mount
  record probe/one remove_folder_and_file
  check_equal "--in keeps one caller's copy" "$(hit_functions)" vfs_unlink
  attempt probe --del dont_mount
  check_equal "one delete removes every copy" "$status $(installed)" "0 probe/one"
}

test_name_clash() {
  echo 'p:probe/vfs_rmdir vfs_mkdir' >>"$tracefs/kprobe_events"
  attempt probe --add vfs_rmdir
  check_equal "a name clash is EEXIST, and joins no event" "$status $(<"$tracefs/kprobe_events")" \
    "239 p:probe/vfs_rmdir vfs_mkdir"
  check_contains "the clash is named" "$err" 'event "vfs_rmdir" already exists'
  attempt probe -f --add vfs_rmdir
  record probe/vfs_rmdir_1 remove_folders
  check_equal "-f takes the next name" "$(hit_functions)" "vfs_rmdir vfs_rmdir vfs_rmdir"
}

test_refusal_midway() {
  local reason
  echo 'p:hand/bystander vfs_mkdir' >>"$tracefs/kprobe_events"
  # Someone else's older error must not be taken for ours.
  { echo 'p:hand/bad vfs_mkdir %di:no_such_type' >>"$tracefs/kprobe_events"; } 2>/dev/null || true
  attempt probe --add dont_mount --add vfs_symlink --add 'vfs_rmdir %no_such_register' --add vfs_unlink
  check_equal "an add that the kernel refuses midway takes back everything" "$status $(installed)" "234 hand/bystander"
  reason=$(grep -B1 'Command: .*no_such_register' "$tracefs/error_log" | sed -n 's/.*error: //p') || true
  check_contains "it gives error_log's reason" "$err" "$reason"
}

test_busy_delete() {
  local name
  for name in a_free b_on c_free d_held e_free; do echo "p:busy/$name vfs_rmdir" >>"$tracefs/kprobe_events"; done
  echo 1 >"$tracefs/events/busy/b_on/enable"
  echo stacktrace >"$tracefs/events/busy/d_held/trigger"
  attempt probe --del 'busy:*'
  check_equal "a delete goes on past busy events" "$status $(installed)" "240 busy/b_on busy/d_held"
  check_equal "it reports only what is gone" "$(sed -n 's/^Removed event: //p' <<<"$err" | xargs)" \
    "busy:a_free busy:c_free busy:e_free"
  check_contains "it says that one is enabled" "$(grep b_on <<<"$err")" enabled
  check_contains "it says that a trigger holds the other" "$(grep d_held <<<"$err")" trigger
  echo '!stacktrace' >"$tracefs/events/busy/d_held/trigger"
}

test_hidden_addresses() {
  echo 2 >/proc/sys/kernel/kptr_restrict
  attempt probe --add "vfs_rmdir:+$rmdir_line"
  record probe remove_folders
  check_match "kptr_restrict=2: a line is added and fires" "$(hit_functions)" '^vfs_rmdir( vfs_rmdir)+$'
  attempt probe -l
  check_equal "kptr_restrict=2: it lists" "$(points | uniq)" \
    "probe:vfs_rmdir_L$rmdir_line (on vfs_rmdir:+$rmdir_line@fs/namei.c)"
  echo 0 >/proc/sys/kernel/kptr_restrict
}

test_no_vmlinux() {
  mount -t tmpfs empty /usr/lib/debug/boot
  attempt probe --add vfs_rmdir --add "vfs_rmdir%return result=\$retval:s32"
  record probe remove_folders
  check_equal "no vmlinux: entries and returns fire" "${#hits[@]} $(hit_arguments)" "6 result=0 result=0 result=-39"
  echo "p:hand/stext _stext+$rmdir_offset" >>"$tracefs/kprobe_events"
  attempt probe -l
  check_equal "no vmlinux: -l names them" "$(points)" "$(printf '%s\n' 'hand:stext (on vfs_rmdir)' \
    'probe:vfs_rmdir (on vfs_rmdir)' 'probe:vfs_rmdir__return (on vfs_rmdir%return with result)')"
  attempt probe --add "vfs_rmdir:+$rmdir_line"
  check_equal "no vmlinux: a line is ENODATA" "$status $(site_count "probe/vfs_rmdir_L$rmdir_line")" "195 0"
  check_contains "no vmlinux: the refusal names the package" "$err" "linux-image-$(uname -r)-dbg"
  check_contains "no vmlinux: the refusal names the build-id" "$err" "$build_id"
  umount /usr/lib/debug/boot
}

test_wrong_vmlinux() {
  attempt probe -k ./other-vmlinux --add vfs_rmdir
  check_match "-k of another build installs nothing" "$status:$(installed)" '^2[0-9][0-9]:$'
  check_contains "the refusal gives the file's build-id" "$err" 0123456789abcdef0123456789abcdef01234567
  check_contains "the refusal gives the kernel's build-id" "$err" "$build_id"
  attempt probe -k ./other-vmlinux -D vfs_rmdir
  check_equal "-D takes that file" "$out" "p:probe/vfs_rmdir vfs_rmdir+0"
}

run() {
  for test in a_line return probes_of_others several_sites name_clash refusal_midway busy_delete hidden_addresses \
    no_vmlinux wrong_vmlinux; do
    "test_$test"
    reset_tracing
  done
}
