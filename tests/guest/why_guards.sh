# shellcheck shell=bash disable=SC2154,SC2016
# --why names the statement that made an error and its guards, on the calls of testdata/why/guarded_calls.c.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  local tree
  tree=$(kernel_folder source)
  gcc -O1 -static -o guarded_calls "$repository/testdata/why/guarded_calls.c"
  for folder in arch/x86/include fs include kernel net security; do bring "$tree/$folder"; done
  mkdir -p swapped/fs
  sed '/^ssize_t vfs_read(/,/^}/ { s/FMODE_READ/FMODE_OTHER/; s/FMODE_CAN_READ/FMODE_READ/; s/FMODE_OTHER/FMODE_CAN_READ/
    0,/-EINVAL/ s/-EINVAL/-EOTHER/; s/-EBADF/-EINVAL/; s/-EOTHER/-EBADF/ }' "$tree/fs/read_write.c" >swapped/fs/read_write.c
  bring_jq
  remember tree
  # QEMU 7.2 garbles the flags at a probe right after `cmpxchg16b`, and some chains lead into the slab allocator.
  boot_with clearcpuid=cx16
  allow_seconds 360
}

# check_proof NAME SYSTEM_CALL ERROR CASE EXPECTED: the function, the statement, and the condition that decided.
check_proof() {
  attempt probe --format=json -s "$tree" --why "$2" --returns "$3" --rerun -- ./guarded_calls "$4"
  check_match "$1" "$(jq -rs '.[-1] | "\(.certain) \(.made_at.function): \(.made_at.source) | \(.made_at as $made | [.chain[] | select(.made_at == $made)][-1].path[-1].source)"' <<<"$out")" "^true $5"
}

test_guards() {
  check_proof "a directory's mode" openat EACCES private 'generic_permission: return -EACCES; \| if \(S_ISDIR'
  check_match "with the tests that could have let it in" "$(query '.[-1].because | map(.source)')" \
    'ret != -EACCES.*S_ISDIR.*CAP_DAC_READ_SEARCH.*CAP_DAC_OVERRIDE'
  check_proof "a connect that does not wait" connect EINPROGRESS connect '__inet_stream_connect: goto out; \| if \(!timeo'
  check_equal "with the operand that decided" "$(query '.[-1].chain[-1].path[-1].operand')" '"!timeo"'
  check_proof "a file in a path" unlink ENOTDIR unlink 'link_path_walk: return -ENOTDIR; \| if \(unlikely\(!d_can_lookup'
  check_proof "another user's process" kill EPERM kill 'check_kill_permission: return -EPERM; \| if \(!same_thread_group'
  check_proof "a hard limit" setrlimit EPERM limit 'do_prlimit: retval = -EPERM; \| if \(new_rlim->rlim_max > rlim->rlim_max'
  check_match "and then the tests of the call in its condition" "$(query '.[-1] | [.because[].source, .denied_by.name]')" \
    'rlim_max > rlim->rlim_max.*capable == 0.*CAP_SYS_RESOURCE'
  check_proof "a low port, with all the lines of its condition" bind EACCES port \
    '__inet_bind: goto out; \| if \(!\(flags & BIND_NO_CAP_NET_BIND_SERVICE\).*CAP_NET_BIND_SERVICE\)\)$'
  check_proof "a full file system" fallocate ENOSPC full 'ext4_mb_new_blocks: \*errp = -ENOSPC; \| if \(!ar->len\)'
}

test_dead_ends() {
  check_proof "an error that comes as an argument" chdir ENOENT chdir 'getname_flags: return ERR_PTR\(-ENOENT\); \| if \('
  check_proof "and one that is stored on its way" write EINVAL direct 'iomap_dio_bio_iter: return -EINVAL; \| if \(\(pos \| length\)'
  check_proof "a function without probes" getcwd ERANGE getcwd '__do_sys_getcwd: error = -ERANGE; \| else if \(unlikely\(len > size\)\)'
}

test_other_source() {
  attempt probe --format=json -s swapped --why vfs_read --returns EBADF -- sh -c 'cat <&1 >/dev/null 0>/dev/null'
  check_equal "a source with two checks swapped proves nothing, and is not quoted" \
    "$(query '.[-1] | [.certain, .made_at, (.path | map(.source) | unique)]')" '[false,null,[null]]'
}

run() {
  ip link set lo up
  for test in guards dead_ends other_source; do "test_$test"; done
}
