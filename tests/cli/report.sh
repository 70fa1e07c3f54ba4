#!/usr/bin/env bash
# The public report in which perf lists schedule+20 as schedule:-6751@kernel/sched/core.c.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture report)"
REPORTED=0xffff800080e55bc4
CORE=kernel/sched/core.c

expect_equal "the fixture has the report's symbol" "${address[schedule]} $(size_of schedule)" "0xffff800080e55bb0 $((0xb8))"
expect_equal "and its statement rows" "$(awk -v at=$REPORTED '$1 == at { print $2 ":" $3 }' rows | xargs)" \
  "current.h:21 core.c:6777 core.c:6777 core.c:6777 core.c:6780"

for location in schedule+20 "$(from_text $REPORTED)" $REPORTED; do
  expect_point "$location is line 6780" "p:probe/schedule $location" "schedule:+8@$CORE"
done
expect_point "in perf's spelling" "p:probe/schedule schedule+20" "schedule:8@$CORE" --format=perf
expect_point "an event for line +5 shows what was asked for" "p:probe/schedule_L5 schedule+20" "schedule:+5@$CORE"
expect_point "also with a number" "p:probe/schedule_L5_1 schedule+20" "schedule:+5@$CORE"
expect_point "but not if that line is elsewhere" "p:probe/schedule_L11 schedule+20" "schedule:+8@$CORE"

expect_point "+0 is the entry" "p:probe/e schedule" "schedule@$CORE"
expect_point "+4 has no row" "p:probe/e schedule+4" "schedule+4@$CORE"
expect_point "+16 is the line that calls get_current" "p:probe/e schedule+16" "schedule:+2@$CORE"
expect_point "+24 is line 6783" "p:probe/e schedule+24" "schedule:+11@$CORE"
expect_point "+180 is the last line" "p:probe/e schedule+180" "schedule:+15@$CORE"

set_kprobes "p:probe/a schedule+16" "p:probe/b schedule+20"
probe -l --format=json
expect_json "get_current ends before +20" '[.address, (.frames[] | "\(.function):\(.line)")] | join(" ")' \
  "0xffff800080e55bc0 get_current:19 schedule:6774" "$REPORTED schedule:6780"

for spec in schedule:+5 schedule:5 schedule:+8 "schedule:+8@$CORE" core.c:6777 $CORE:6780 current.h:21; do
  expect_sites "$spec is the reported address" "$spec" $REPORTED
done
expect_sites "get_current starts at +16" get_current "$(at schedule 16)"

set_kprobes
probe --add schedule:5
expect_equal "adding the reported line" "$(kprobes)" "p:probe/schedule_L5 _text+$((0xe55bc4))"
probe -l
expect_out "and listing it" "  probe:schedule_L5    (on schedule:+5@$CORE)"

probe -D schedule:+6
expect_error "a line between the two does not slide" 237 schedule:+5 schedule:+8
probe -D schedule+22
expect_error "an offset inside an arm64 instruction" 172 "inside an instruction" +20 +24
