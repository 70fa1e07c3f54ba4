#!/usr/bin/env bash
# On arm64, perf lists schedule+28 with a negative line, because a row of get_current comes first there.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

CORE=kernel/sched/core.c
for kernel in 6.12:'!task_is_running(tsk)' 6.1:'sched_submit_work(tsk)'; do
  series=${kernel%%:*}
  use_debian "$series-arm64"
  n=$(line_in $CORE schedule "${kernel#*:}")
  # The instruction after the one that reads `current`: schedule+28 in 6.12.122 and 6.1.195.
  offset=$(aarch64-linux-gnu-objdump -d --disassemble=schedule "$image" |
    awk '/^ffff.*:\t/ { size += 4 } /mrs.*sp_el0/ && !seen++ { print size }')

  expect_point "$series: schedule+$offset" "p:probe/schedule schedule+$offset" "schedule:+$n@$CORE"
  expect_point "$series: in perf's spelling" "p:probe/schedule schedule+$offset" "schedule:$n@$CORE" --format=perf
  probe -D "schedule:+$n@$CORE"
  expect_contains "$series: the point leads back" "$out"$'\n' " schedule+$offset"$'\n'
  probe -D schedule
  expect_out "$series: the entry is the symbol, not the end of its padding" "p:probe/schedule schedule+0"

  set_kprobes
  probe "schedule:$n"
  probe -l
  expect_equal "$series: added by line, it lists as that line" "$(points | uniq)" "schedule:+$n@$CORE"
done
