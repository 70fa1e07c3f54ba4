# shellcheck shell=bash
# What a suite's `run` uses in the guest: tracefs, read and written without the program under test.

tracefs=/sys/kernel/tracing

reset_tracing() {
  : >$tracefs/set_event
  [[ ! -e $tracefs/dynamic_events ]] || : >$tracefs/dynamic_events
  : >$tracefs/error_log
  : >$tracefs/trace
}

has_tun() { compgen -G '/lib/modules/*/kernel/drivers/net/tun.ko*' >/dev/null; }
load_tun() { [[ -d /sys/module/tun ]] || insmod /lib/modules/*/kernel/drivers/net/tun.ko*; }

# installed: the kernel's own list of events, as sorted GROUP/EVENT words.
installed() { sed 's/^[^:]*:\([^ ]*\).*/\1/' $tracefs/dynamic_events | sort -u | xargs; }

# record GROUP[/EVENT] COMMAND...: run the command with those events on. Sets the array $hits, one "EVENT: (PLACE)
# ARGUMENTS" each. A missing event has no hits, so that the check that follows fails and the suite goes on.
# shellcheck disable=SC2034
record() {
  local switch=$tracefs/events/$1/enable
  hits=()
  [[ -e $switch ]] || return 0
  : >$tracefs/trace
  echo 0 >$tracefs/options/context-info
  echo 1 >"$switch"
  "${@:2}"
  echo 0 >"$switch"
  mapfile -t hits < <(grep -v '^#' $tracefs/trace)
  echo 1 >$tracefs/options/context-info
}

# points: the output of the last `attempt probe -l`, without its padding.
points() { sed 's/^ *//; s/  */ /g' <<<"${out?}"; }

# send_home FILE...: for the suite's `conclude`. Only once in a suite.
send_home() { tar -czf - "$@" | base64 | sed "s/^/@${suite:?} /"; }

# As on a host without the debug package. The index would remember it.
hide_debug_files() { mount -t tmpfs none /usr/lib/debug && export XDG_CACHE_HOME=$PWD/cache; }
show_debug_files() { umount /usr/lib/debug; }
