# shellcheck shell=bash disable=SC2154
# Slow calls for tests/guest/waits.sh, which has the helpers. In each, the task `victim` makes one.
#
# `expect` takes the chains that were set up. A link is KIND, KIND:TASK or KIND:TASK:LINE, where the line is a regular
# expression for `function:number`, or `@NAME` for that line of waits.c.

scene_sleeping_holder() {
  holding culprit 'm0 s900 M0'
  victim kernel 'm0 M0'
  expect 'task:culprit:@mutex timer::@sleep'
}

scene_spinning_holder() {
  holding culprit 'm0 b1200 M0'
  victim kernel 'm0 M0'
  expect 'task:culprit:@mutex running::spin_for'
}

scene_queue_of_holders() {
  holding first 'm0 s900 M0'
  holding second 'm0 s500 M0'
  victim kernel 'm0 M0'
  expect 'task:first:@mutex timer::@sleep' 'task:second:@mutex timer::@sleep'
}

scene_two_mutexes() {
  holding culprit 'm1 s1100 M1'
  holding middle 'm0 m1 M1 M0'
  victim kernel 'm0 M0'
  expect 'task:middle:@mutex task:culprit:@mutex timer::@sleep'
}

scene_writer_of_rwsem() {
  holding culprit 'w0 s900 W0'
  victim kernel 'r0 R0'
  expect 'task:culprit:@reader timer::@sleep'
}

scene_reader_of_rwsem() {
  holding culprit 'r0 s900 R0'
  victim kernel 'w0 W0'
  expect 'task:culprit:@writer timer::@sleep'
}

scene_completion() {
  holding culprit 's900 C0'
  victim kernel c0
  expect 'task:culprit:@completion timer::@sleep'
}

scene_timeout() {
  holding innocent 'b800'
  victim kernel t600
  expect 'timer::@timeout'
}

scene_work_queue() {
  victim kernel q600
  expect 'task:kworker:flush_work timer::@work'
}

scene_flock() {
  actor innocent open "$here/other" create flock exclusive ready sleep 500 close
  actor culprit open "$here/lock" create flock exclusive ready spin 900 close
  victim open "$here/lock" read wait-flock
  expect 'task:culprit:lock_inode_wait running::^spin:'
}

scene_queue_for_flock() {
  actor first open "$here/lock" create flock exclusive ready sleep 900 close
  actor second open "$here/lock" read ready wait-flock sleep 500 close
  victim open "$here/lock" read wait-flock
  expect 'task:first:lock_inode_wait timer' 'task:second:lock_inode_wait timer'
}

scene_record_lock() {
  actor innocent open "$here/table" create lock write 0 5 ready sleep 400 close
  actor culprit open "$here/table" create lock write 5 5 ready sleep 900 close
  victim open "$here/table" create wait-lock write 7 1
  expect 'task:culprit:setlk|lock_file_wait timer'
}

scene_pthread_mutex() {
  victim threads plain
  expect 'task:first:futex timer' 'task:second:futex timer'
}

scene_pipe() {
  mkfifo "$here/pipe"
  actor culprit open "$here/pipe" create ready spin 900 write 1
  victim open "$here/pipe" read read 1
  expect 'task:culprit:pipe_read running::^spin:'
}

scene_local_socket() {
  actor culprit socket unix bind @slow listen ready accept sleep 700 write 1
  victim socket unix connect @slow read 1
  expect 'task:culprit:unix_stream timer'
}

scene_network() {
  actor server socket tcp bind 127.0.0.1 8100 listen ready accept sleep 700 write 1
  victim socket tcp connect 127.0.0.1 8100 read 1
  expect 'network::sk_wait_data'
}

scene_writeback() {
  victim open "$here/file" create repeat 24 write 65536 fsync
  expect 'block_io::folio_wait|wait_on_page'
}

scene_throttled_holder() {
  mkdir /sys/fs/cgroup/batch
  echo '10000 100000' >/sys/fs/cgroup/batch/cpu.max
  actor culprit open "$here/lock" create flock exclusive ready tell /sys/fs/cgroup/batch/cgroup.procs 0 spin 1200 close
  victim open "$here/lock" read wait-flock
  expect 'task:culprit throttled:/batch'
}

scene_busy_cpu() {
  actor rival nice -15 ready sleep 300 spin 1500
  victim kernel b1500
  expect 'run_queue:rival running::^spin:'
}

scene_pipe_behind_flock() {
  mkfifo "$here/pipe"
  actor culprit open "$here/lock" create flock exclusive ready sleep 1100 close
  actor middle open "$here/lock" read ready wait-flock open "$here/pipe" create write 1
  victim open "$here/pipe" create read 1
  expect 'task:middle:pipe_read task:culprit:lock_inode_wait timer'
}

scene_flock_behind_mutex() {
  holding culprit 'm0 s1100 M0'
  actor middle open "$here/lock" create flock exclusive ready kernel 'm0 M0' close
  victim open "$here/lock" read wait-flock
  expect 'task:middle:lock_inode_wait task:culprit:@mutex timer::@sleep'
}

scene_mutex_behind_work() {
  holding culprit 'm0 q1000 M0'
  victim kernel 'm0 M0'
  expect 'task:culprit:@mutex task:kworker:flush_work timer::@work'
}

scene_three_hops() {
  holding culprit 's1400 C0'
  holding inner 'w0 c0 W0'
  holding middle 'm2 r0 R0 M2'
  victim kernel 'm2 M2'
  expect 'task:middle:@mutex task:inner:@reader task:culprit:@completion timer::@sleep'
}

scene_holder_writes_to_disk() {
  actor culprit open "$here/file" create flock exclusive repeat 16 write 65536 ready fsync close
  victim open "$here/file" read wait-flock
  expect 'task:culprit:lock_inode_wait block_io'
}

# These were written once the code was final, so no rule was fitted to them.

scene_unseen_three_holders() {
  holding first 'm3 s1100 M3'
  holding second 'm3 b500 M3'
  holding third 'm3 s400 M3'
  victim kernel 'm3 M3'
  expect 'task:first:@mutex timer::@sleep' 'task:second:@mutex running::@spin' 'task:third:@mutex timer::@sleep'
}

scene_unseen_queue_of_writers() {
  holding first 'w0 s900 W0'
  holding second 'w0 s500 W0'
  victim kernel 'w0 W0'
  expect 'task:first:@writer timer::@sleep' 'task:second:@writer timer::@sleep'
}

scene_unseen_inheriting_mutex() {
  victim threads inheriting
  expect 'task:first:futex_lock_pi timer' 'task:second:futex_lock_pi timer'
}

scene_unseen_full_pipe() {
  mkfifo "$here/pipe"
  actor culprit open "$here/pipe" create ready sleep 900 read 65536
  victim open "$here/pipe" write write 65536 write 4096
  expect 'task:culprit:pipe_write timer'
}

scene_unseen_open_of_fifo() {
  mkfifo "$here/pipe" "$here/other"
  actor innocent ready sleep 400 open "$here/other" create
  actor culprit ready spin 900 open "$here/pipe" write
  victim open "$here/pipe" read
  expect 'task:culprit:wait_for_partner running::^spin:'
}

scene_unseen_lease() {
  touch "$here/file"
  actor culprit ignore 29 open "$here/file" read lease ready sleep 900 close
  victim open "$here/file" write
  expect 'task:culprit:break_lease timer'
}

scene_unseen_server_behind_record_lock() {
  actor culprit open "$here/table" create lock write 0 9 ready sleep 1100 close
  actor server socket unix bind @busy listen ready accept dup open "$here/table" create wait-lock write 3 1 exec ./act
  victim socket unix connect @busy read 1
  expect 'task:act:unix_stream task:culprit:setlk|lock_file_wait timer'
}

scene_unseen_holder_waits_for_network() {
  actor server socket tcp bind 127.0.0.1 8101 listen ready accept sleep 900 write 1
  actor culprit open "$here/lock" create flock exclusive socket tcp connect 127.0.0.1 8101 ready read 1 open "$here/lock" read exec ./act
  victim open "$here/lock" read wait-flock
  expect 'task:act:lock_inode_wait network::sk_wait_data'
}

scene_unseen_throttled_parent_of_waker() {
  mkdir -p /sys/fs/cgroup/slice/unit
  echo '10000 100000' >/sys/fs/cgroup/slice/cpu.max
  echo +cpu >/sys/fs/cgroup/slice/cgroup.subtree_control
  actor culprit ready tell /sys/fs/cgroup/slice/unit/cgroup.procs 0 spin 1200 kernel C0
  victim kernel c0
  expect 'task:culprit:@completion throttled:/slice'
}

scene_unseen_direct_sleep_on_disk() {
  actor middle open "$here/file" create repeat 16 write 65536 ready fsync kernel C0
  holding inner 'w0 c0 W0'
  victim kernel 'r0 R0'
  expect 'task:inner:@reader task:middle:@completion block_io'
}

scene_unseen_two_pipes() {
  mkfifo "$here/"{near,far}
  actor culprit open "$here/far" create ready spin 1100 write 1
  actor middle open "$here/far" create ready read 1 open "$here/near" create write 1
  victim open "$here/near" create read 1
  expect 'task:middle:pipe_read task:culprit:pipe_read running::^spin:'
}

scene_unseen_two_files() {
  actor culprit open "$here/inner" create flock exclusive ready sleep 1100 close
  actor middle open "$here/outer" create flock exclusive open "$here/inner" read ready wait-flock exec ./act
  victim open "$here/outer" read wait-flock
  expect 'task:act:lock_inode_wait task:culprit:lock_inode_wait timer'
}

scene_unseen_reader_behind_queue() {
  holding first 'm1 s1000 M1'
  holding second 'm1 s400 M1'
  holding middle 'w0 m1 M1 W0'
  victim kernel 'r0 R0'
  expect 'task:middle:@reader task:first:@mutex timer::@sleep' 'task:middle:@reader task:second:@mutex timer::@sleep'
}
