#!/usr/bin/env bash
# The library reads its own process's build-ids where no file can be opened.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

build_with_library own_images "$TESTDATA/debug/own_images.cc"
run "$SCRATCH/own_images"
expect_status "it opens no file" 0
expected=$(for image in "$SCRATCH/own_images" $(ldd own_images | grep -o '/[^ ]*'); do
  echo "$(build_id_of "$image") $image"
done)
expect_equal "each id is the one in the file" "$(grep -v vdso <<<"$out" | sort)" "$(sort <<<"$expected")"
expect_match "the vdso has one too" "$(grep vdso <<<"$out")" '^[0-9a-f]{40} '
