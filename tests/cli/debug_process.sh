#!/usr/bin/env bash
# -p PID: build-ids come from memory, and a probe lands in the file that the process really runs.
# shellcheck source=tests/cli/debug_lib.bash
source "$(dirname "$0")/debug_lib.bash"

gcc -g "$SOURCES/holder.c" -o holder
gcc -g -O1 -shared -fPIC "$SOURCES/plugin.c" -o old.so
gcc -g -O1 -shared -fPIC -DUPGRADED "$SOURCES/plugin.c" -o new.so
OLD_ID=$(build_id_of old.so)
ENTRY=$(symbol_offset old.so plugin_work)
BODY=$(line_offset old.so plugin.c "${marked_line[plugin_body]}")
PLUGIN=$SCRATCH/lib/libplugin.so
objcopy --only-keep-debug old.so "$(by_build_id debug "$OLD_ID")"
objcopy --strip-all old.so stripped.so

# hold FILE: a process that has loaded a copy of FILE as $PLUGIN.
hold() { place "$1" "$PLUGIN" && start ./holder load "$PLUGIN"; }

# expect_listed NAME LINE
expect_listed() {
  run "$PROBE" --build-id -p "$started"
  expect_contains "$1" $'\n'"$out"$'\n' $'\n'"$2"$'\n'
}

# expect_lands NAME FILE [OPTION...]: a line's probe has the old release's offset, and a path that leads to FILE's bytes.
expect_lands() {
  run "$PROBE" "${@:3}" -D "plugin_work:$PLUGIN_BODY"
  local location=${out#* } reached=other
  ! cmp -s "${location%:*}" "$2" || reached=loaded
  expect_equal "$1" "${location##*:} in the $reached file" "$BODY in the loaded file"
}

# Only CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE can follow /proc/PID/map_files, the one way to a file with no name.
expect_lands_in_unlinked() {
  local links=("/proc/$started/map_files"/*)
  if [[ -e ${links[0]} ]]; then expect_lands "$@" -p "$started"; else skip "$1" "map_files needs root"; fi
}

place old.so "$PLUGIN"
start ./holder load "$PLUGIN" data "$SCRATCH/new.so"
read -r vdso_start vdso_end < <(awk -F'[- ]' '/\[vdso\]/ { print "0x" $1, "0x" $2 }' "/proc/$started/maps")
dd if="/proc/$started/mem" of=vdso bs=4096 skip=$((vdso_start / 4096)) count=$(((vdso_end - vdso_start) / 4096)) status=none
mapfile -t images < <(awk '$2 ~ /x/ && $6 ~ /^\// { print $6 }' "/proc/$started/maps" | uniq)
expected=$(for image in "${images[@]}"; do echo "$(build_id_of "$image") $image"; done && echo "$(build_id_of vdso) [vdso]")
run "$PROBE" --build-id -p "$started"
expect_equal "each image once, the vdso too, but not a library mapped as data" "$(sort <<<"$out")" "$(sort <<<"$expected")"
run "$PROBE" --build-id -p "$started" --format=json
expect_equal "JSON has the same" "$(jq -r '.build_id + " " + .path' <<<"$out" | sort)" "$(sort <<<"$expected")"
run "$PROBE" -p "$started" -D plugin_work
expect_out "a function is found in a library" "p:probe_libplugin/plugin_work $PLUGIN:$ENTRY"
run "$PROBE" -p "$started" -D load_from_memory
expect_out "a function is found in the program" \
  "p:probe_holder/load_from_memory $SCRATCH/holder:$(symbol_offset holder load_from_memory)"
run "$PROBE" -p "$started" -D __vdso_clock_gettime
expect_match "the vdso, which has no file, takes no uprobe" "$status '$out' $err" "^[12].. '' .*\[vdso\]"
run "$PROBE" -p "$started" -x libabsent -D plugin_work
expect_error "a library that is not mapped is named" 254 libabsent "$started"

place new.so "$PLUGIN"
expect_listed "replaced: the id is the loaded one" "$OLD_ID $PLUGIN"
expect_lands_in_unlinked "replaced: the probe lands in the loaded release" old.so
expect_lands_in_unlinked "replaced: so it does with -x" old.so -x "$PLUGIN"
if [[ $out == p:* ]]; then
  expect_match "replaced: the group keeps the library's name" "$out" ^p:probe_libplugin/
  run "$PROBE" -p "$started" --add "plugin_work:$PLUGIN_BODY"
  run "$PROBE" -l
  expect_contains "replaced: -l names the line" "$out" "(on plugin_work:+$PLUGIN_BODY@"
  set_uprobes
fi
run "$PROBE" -p "$started" -D plugin_setup
expect_match "replaced: a function of the new release alone is not found" "$status '$out'" "^(237|254) ''"
rm "$PLUGIN"
expect_listed "deleted: the id is still there" "$OLD_ID $PLUGIN"
expect_lands_in_unlinked "deleted: the probe lands in the loaded file" old.so

hold stripped.so
place new.so "$PLUGIN"
expect_lands_in_unlinked "replaced and stripped: the debug file is found by the id in memory" stripped.so --debug-dir debug

start ./holder memfd old.so
expect_listed "memfd: the id" "$OLD_ID /memfd:plugin"
expect_lands "memfd: the probe lands in it" old.so -p "$started"

cp stripped.so headless.so
drop_section_headers headless.so
hold headless.so
expect_listed "no section headers: the id" "$OLD_ID $PLUGIN"
expect_lands "no section headers: the debug file is found by it" headless.so --debug-dir debug -p "$started"

for flags in -fuse-ld=lld -fuse-ld=gold -Wl,-z,noseparate-code,-z,max-page-size=0x200000 -Wl,-Ttext-segment=0x7000000; do
  gcc -shared -fPIC -Wl,--build-id=0xabcdef "$flags" "$SOURCES/plugin.c" -o laid_out.so
  hold laid_out.so
  expect_listed "a library linked with $flags" "abcdef $PLUGIN"
done

gcc -static "$SOURCES/holder.c" -o static_holder 2>/dev/null
cp static_holder gone
start ./gone
rm gone
expect_listed "a static program that was deleted" "$(build_id_of static_holder) $SCRATCH/gone"

mkdir 'two words'
cp old.so 'two words/libplugin.so'
start ./holder load "$SCRATCH/two words/libplugin.so"
expect_listed "a path with a space" "$OLD_ID $SCRATCH/two words/libplugin.so"

objcopy --remove-section .note.gnu.build-id old.so anonymous.so
hold anonymous.so
place new.so "$PLUGIN"
expect_listed "no id in memory: that of the file now at its path is not taken" "- $PLUGIN"

# objcopy adds a section outside every segment, so this note is in the file alone.
objcopy --dump-section .note.gnu.build-id=note old.so scrap.so
objcopy --add-section .note.gnu.build-id=note anonymous.so unloaded_note.so
hold unloaded_note.so
expect_listed "no id in memory: that of the mapped file is taken" "$OLD_ID $PLUGIN"

cp old.so lying.so
set_bytes lying.so $(($(section_offset old.so .note.gnu.build-id) + 4)) 4 0xfffffff0
hold lying.so
expect_listed "a lying note in memory gives no id" "- $PLUGIN"

run "$PROBE" --build-id -p "$(</proc/sys/kernel/pid_max)"
expect_error "a process that does not exist" 253 "no process"

if ! unshare --map-root-user --mount true 2>/dev/null; then
  skip "another mount namespace" "unshare is not permitted"
  exit
fi

# A container: at the same path, it has the old release and its debug file, while the host has the new one.
place new.so "$PLUGIN"
place stripped.so inside/libplugin.so
cp stripped.so inside/libonly.so
start unshare --map-root-user --mount sh -c \
  "mount --bind inside lib && mount --bind debug /usr/lib/debug && exec ./holder load $PLUGIN"
expect_listed "namespace: the id is not that of the host's file" "$OLD_ID $PLUGIN"
expect_lands "namespace: -p finds the library and its debug file in there" stripped.so -p "$started"
expect_lands "namespace: so does --target-ns" stripped.so --target-ns "$started" -x "$PLUGIN"
expect_lands "namespace: --target-ns finds a file that the host lacks" stripped.so --target-ns "$started" -x "$SCRATCH/lib/libonly.so"
ln -s "$PLUGIN" inside/link.so
expect_lands "namespace: an absolute link stays in there" stripped.so --target-ns "$started" -x "$SCRATCH/lib/link.so"
run "$PROBE" --target-ns "$started" -x "$PLUGIN" --build-id
expect_out "namespace: --target-ns with --build-id" "$OLD_ID"

# In a user namespace of its own, probe can read this child's memory, but has no right to map_files.
hold_and_probe() {
  place old.so "$PLUGIN"
  # shellcheck disable=SC2016 # The inner shell expands them.
  run unshare --map-root-user --mount bash -c \
    'read -r pid < <(exec ./holder load "$1") && eval "$2" && "$3" -p "$pid" "${@:4}"; exit' _ "$PLUGIN" "$@"
}
hold_and_probe 'mount --bind inside lib && mount --bind new.so lib/libplugin.so' "$PROBE" --build-id
expect_contains "unopenable: the id comes from memory" "$out" "$OLD_ID $PLUGIN"
hold_and_probe 'install new.so lib/libplugin.so' "$PROBE" --debug-dir debug -D plugin_work
expect_match "unopenable: no probe goes into the file that took its place" "$status '$out' $err" "^[12].. '' .*libplugin.so"
hold_and_probe 'rm lib/libplugin.so' "$PROBE" --debug-dir "$SCRATCH/debug" -x libplugin --find-debug
expect_out "unopenable: the debug file is still found" "$(by_build_id "$SCRATCH/debug" "$OLD_ID")"
