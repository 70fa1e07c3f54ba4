#!/usr/bin/env bash
# The same points from every way of shipping debug information, and a refusal where a part is missing or stale.
# shellcheck source=tests/matrix/ledger_lib.bash
source "$(dirname "$0")/ledger_lib.bash"
line=deposit:$DEPOSIT_BODY

# split_off PROGRAM DEBUG_FILE [OBJCOPY_OPTION...]: `app` becomes the stripped program.
split_off() { objcopy --only-keep-debug "${@:3}" "$1" "$2" && objcopy --strip-all "$1" app; }

for toolchain in gcc:4 gcc:5 clang:4 clang:5; do
  compiler=${toolchain%:*} version=-gdwarf-${toolchain#*:}
  compile "$compiler" "$version" -O2
  $compiler -Wl,--build-id ledger.o main.o -o whole
  for method in zlib zlib-gnu zstd; do
    objcopy --compress-debug-sections=$method whole app
    expect_points "$compiler $version, $method sections" app whole
  done

  split_off whole "$(by_build_id root "$(build_id_of whole)")" --compress-debug-sections=zstd
  expect_points "$compiler $version, a compressed file under .build-id" app whole --debug-dir root

  split_off whole app.debug
  objcopy --add-gnu-debuglink=app.debug app
  expect_points "$compiler $version, .gnu_debuglink" app whole
  rm app.debug

  objcopy --only-keep-debug whole mini && objcopy --strip-all --keep-symbol=deposit mini && xz -f mini
  objcopy --add-section .gnu_debugdata=mini.xz app
  run "$PROBE" -x app -D deposit
  expect_out "$compiler $version, MiniDebugInfo" "p:probe_app/deposit $SCRATCH/app:$(symbol_offset whole deposit)"
done

# dwz 0.15 cannot read clang's DWARF 5.
for toolchain in gcc:4 gcc:5 clang:4; do
  compiler=${toolchain%:*} version=-gdwarf-${toolchain#*:}
  for level in 1 2; do $compiler -g "$version" -O$level -Wl,--build-id ledger.c main.c -o whole$level; done
  cp whole2 app && dwz app
  expect_points "$compiler $version, dwz on one file" app whole2
  cp whole2 app && cp whole1 twin && dwz -m common.debug -r app twin
  expect_points "$compiler $version, dwz with a shared file" app whole2
done

# As distributions ship it: the link is an absolute path on another machine.
cp whole2 app && cp whole1 twin && dwz -m common.debug -M /usr/lib/debug/.dwz/ledger.debug app twin
COMMON_ID=$(build_id_of common.debug)
run "$PROBE" -x app -D "$line"
expect_error "a missing dwz file is named, with its build-id" 195 .dwz/ledger.debug "$COMMON_ID"
place common.debug by_name/.dwz/ledger.debug
expect_points "the dwz file under a debug root's .dwz" app whole2 --debug-dir by_name
place common.debug "$(by_build_id by_id "$COMMON_ID")"
expect_points "the dwz file under .build-id" app whole2 --debug-dir by_id
set_bytes by_name/.dwz/ledger.debug $(($(section_offset common.debug .note.gnu.build-id) + 16)) 8 0
run "$PROBE" --debug-dir by_name -x app -D "$line"
expect_error "a dwz file with another build-id is not used" 195 "$COMMON_ID" "another build-id"

gcc -g -O2 ledger.c main.c -o app && cp app twin && dwz -5 -m common.debug app twin
expect_points "a DWARF 5 supplementary file" app
gcc -g -O1 ledger.c main.c -o other && cp other twin && dwz -5 -m common.debug other twin
run "$PROBE" --no-index -x app -D "$line"
expect_error "that of another build is not used" 195 common.debug "another build-id"

for toolchain in gcc:4 gcc:5 clang:4 clang:5; do
  compiler=${toolchain%:*} flags=("-gdwarf-${toolchain#*:}" -gsplit-dwarf)
  name="$compiler ${flags[*]}"
  rm -rf moved
  compile "$compiler" "${flags[@]}" -O2
  mkdir moved && $compiler ledger.o main.o -o moved/app
  mv ledger.dwo main.dwo moved
  expect_points "$name, moved with its .dwo files" moved/app

  llvm-dwp moved/*.dwo -o moved/app.dwp
  rm moved/ledger.dwo
  expect_points "$name, in a .dwp" moved/app moved/app --no-index
  rm moved/app.dwp
  run "$PROBE" --no-index -x moved/app -D "$line"
  expect_error "$name: a missing .dwo is named" 195 ledger.dwo

  compile "$compiler" "${flags[@]}" -O0
  run "$PROBE" -x moved/app -D "$line"
  expect_match "$name: the .dwo of a later build is not used" "$status '$out' $err" "^[12].. '' .*ledger.dwo"
done
