#!/usr/bin/env bash
# The same source gives the same points, however it was compiled, linked and packaged.
# shellcheck source=tests/matrix/ledger_lib.bash
source "$(dirname "$0")/ledger_lib.bash"

for compiler in gcc clang; do
  for version in 2 3 4 5; do
    for level in 0 2; do
      compile $compiler -gdwarf-$version -O$level
      for linker in bfd lld; do
        $compiler -fuse-ld=$linker ledger.o main.o -o app
        expect_points "$compiler -gdwarf-$version -O$level, ld.$linker" app
      done
    done
  done

  while read -ra flags; do
    compile $compiler -O2 "${flags[@]}"
    $compiler -g -O2 "${flags[@]}" ledger.o main.o -o app
    expect_points "$compiler ${flags[*]}" app
  done <<'FLAGS'
-gdwarf-4 -flto
-gdwarf-5 -flto
-gdwarf-4 -gsplit-dwarf
-gdwarf-5 -gsplit-dwarf
-gdwarf-4 -gdwarf64
-gdwarf-5 -gdwarf64
-gdwarf-4 -fdebug-types-section
-gdwarf-5 -fdebug-types-section
-g3
-static
FLAGS

  # A linker gives discarded code the address 0, 1 or -1, depending on its make and the section.
  for version in 4 5; do
    compile $compiler -gdwarf-$version -O2 -ffunction-sections unused.c
    for linker in bfd gold lld; do
      $compiler -fuse-ld=$linker -Wl,--gc-sections unused.o ledger.o main.o -o app
      expect_points "$compiler -gdwarf-$version, code discarded by ld.$linker" app
      run "$PROBE" -x app -D never_called -D "unused.c:${marked_line[unused_body]}"
      expect_error "$compiler -gdwarf-$version, ld.$linker: the discarded code has no site" 237 \
        "'never_called' not found" "'unused.c:${marked_line[unused_body]}' not found"
    done
  done
done
expect_lacks "a discarded function is not offered as a correction of itself" "$err" "mean never_called"

compile clang -O2 -flto=thin
clang -O2 -flto=thin -fuse-ld=lld ledger.o main.o -o app
expect_points "clang -flto=thin, ld.lld" app

compile gcc -O2 -flto
gcc -g -O2 -flto=1 -flto-partition=max ledger.o main.o -o app
expect_points "gcc -flto, a unit for each function" app

compile gcc -O2
gcc ledger.o main.o -o whole
objcopy --remove-section .debug_aranges whole app
expect_points "no .debug_aranges" app
clang -g -O2 -c main.c
gcc ledger.o main.o -o app
expect_equal "gcc and clang together list one unit of two in .debug_aranges" \
  "$(readelf --debug-dump=aranges app | grep -c 'Offset into')" 1
expect_points "a partial .debug_aranges" app

for compiler in aarch64-linux-gnu-gcc 'clang --target=aarch64-linux-gnu'; do
  read -ra command <<<"$compiler"
  "${command[@]}" -g -O2 ledger.c main.c -o app
  expect_points "$compiler" app
done
