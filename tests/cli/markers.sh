#!/usr/bin/env bash
# SDT markers resolve from the program's notes, with no cache.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_program "$(fixture markers)"

# location_of NAME: the marker and its semaphore, as tracefs takes them.
location_of() {
  local at semaphore
  read -r at semaphore < <(readelf -n "$image" | awk -v name="$1" '
    $1 == "Name:" { is_it = $2 == name } is_it && $1 == "Location:" { sub(",", "", $2); print $2, $6 }')
  echo "$image:$(file_offset "$image" "$at")($(file_offset "$image" "$semaphore"))"
}
SALE="$(location_of sale) arg1=%di:s32 arg2=%si:u64"

for spec in %shop:sale %sale sdt_shop:sale '%sh*:s?le'; do
  probe -D "$spec"
  expect_out "$spec" "p:sdt_shop/sale $SALE"
done
run "$PROBE" -D "%shop:sale@$image"
expect_out "the program can follow an @" "p:sdt_shop/sale $SALE"
probe -D '%shop:*'
expect_equal "a glob makes an event of each" "$(sort <<<"$out")" "p:sdt_shop/close $(location_of close)
p:sdt_shop/sale $SALE"
probe -D mine:e=%shop:sale
expect_out "a given name" "p:mine/e $SALE"
probe -D %shop:sail
expect_error "an unknown marker names the others" 254 %shop:sale %shop:close

probe -a %shop:sale
run "$PROBE" -l
expect_match "-l reads past the semaphore" "$(points)" "^sell.*@programs/markers.c in $image with arg1 arg2\$"

strip -o stripped "$image"
run "$PROBE" -x ./stripped -D %shop:sale
expect_out "a stripped program keeps its markers" "p:sdt_shop/sale ${SALE/$image/$SCRATCH/stripped}"

sed -i /ref_ctr_offset/d "$TRACEFS_PATH/README"
probe -D %shop:sale
expect_error "a kernel without semaphores" 161 semaphore
