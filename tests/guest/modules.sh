# shellcheck shell=bash disable=SC2154
# Probes in one of Debian's own modules, tun, whose debug file is apart (and which 6.12 ships compressed).

prepare() {
  local lookup_line file_line
  lookup_line=$(line_in drivers/net/tun.c tun_set_iff __dev_get_by_name)
  file_line=$(line_number drivers/net/tun.c tun_set_iff __dev_get_by_name)
  remember lookup_line file_line
}

# One call of tun_chr_open and one of tun_set_iff, with a known name.
make_interface() { tunctl -t probeline0 >/dev/null; }
load_and_make_interface() { insmod "$module" && make_interface; }

test_before_loading() {
  attempt probe -m tun --add "by_name=tun_set_iff:+$lookup_line"
  check_equal "not loaded: -m NAME adds a line" "$status $(installed)" "0 probe/by_name"
  attempt probe -m "$module" --add by_path=tun_chr_open
  check_equal "not loaded: -m PATH adds a function" "$status $(installed)" "0 probe/by_name probe/by_path"
  attempt probe -l by_path
  check_equal "not loaded: it lists" "$(points)" "probe:by_path (on tun_chr_open@drivers/net/tun.c in tun)"
  record probe load_and_make_interface
  check_match "both fire once the module is loaded" "${hits[*]}" \
    '^by_path: \(tun_chr_open\+0x[04]/[^)]*\)( by_name: \([^)]*\[tun\]\))+$'
}

test_loaded() {
  local event=tun_set_iff_L$lookup_line
  attempt probe -m tun --add "tun_set_iff:+$lookup_line"
  record "probe/$event" make_interface
  check_match "loaded: a line fires" "${hits[*]}" "^$event: .*\[tun\]"
  attempt probe -l
  check_equal "loaded: it lists" "$(points | uniq)" "probe:$event (on tun_set_iff:+$lookup_line@drivers/net/tun.c in tun)"

  attempt probe -m tun --add "named=tun_set_iff:+$lookup_line ifr->ifr_ifrn.ifrn_name:string"
  record probe/named make_interface
  check_equal "a string inside a structure is recorded" "$(printf '%s\n' "${hits[@]##* }" | uniq)" \
    'ifrn_name="probeline0"'
}

test_without_naming_the_module() {
  attempt probe --add tun_chr_open
  record probe/tun_chr_open make_interface
  check_match "without -m: a function is found, and fires once" "${hits[*]}" '^tun_chr_open: \(tun_chr_open\+[^)]*\)$'
  attempt probe --add "by_file=drivers/net/tun.c:$file_line"
  record probe/by_file make_interface
  check_match "without -m: a file is found" "${hits[*]}" '^by_file: .*\[tun\]'
}

test_after_unloading() {
  echo 'p:hand/left tun:tun_chr_open' >>"$tracefs/kprobe_events"
  # The interface is persistent, and holds the module.
  tunctl -d probeline0 >/dev/null
  rmmod tun
  attempt probe -l
  check_match "a probe whose module is gone lists" "$(points)" '^hand:left \(on tun_chr_open.* in tun\)$'
  attempt probe --del left
  check_equal "and is deleted" "$status $(installed)" "0 "
}

run() {
  module=$(echo /lib/modules/*/kernel/drivers/net/tun.ko*)
  test_before_loading
  load_tun
  for test in loaded without_naming_the_module after_unloading; do
    reset_tracing
    "test_$test"
  done
}
