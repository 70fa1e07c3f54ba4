#!/usr/bin/env bash
# Input at a limit of Documentation/formats.md is taken, and input past it is refused in words. The limits of a
# stack are in stacks.sh, and that of the index in index.sh.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

# repeat COUNT TEXT
repeat() { awk -v count="$1" -v text="$2" 'BEGIN { while (count--) printf "%s", text }'; }
# nested COUNT TEXT
nested() { echo "$(repeat "$1" '(')$2$(repeat "$1" ')')"; }
# use_source <C_SOURCE
use_source() { gcc -g -w -xc - -o program && target=(-x ./program); }

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"

probe -F "$(nested 64 read_file)"
expect_out "a filter 64 deep" read_file
probe -F "$(nested 65 read_file)"
expect_error "a filter 65 deep" 129 "nested more than 64"

probe -D "read_file $(repeat 128 '%di ')"
expect_equal "128 arguments" "$status $(wc -w <<<"$out")" "0 130"
probe -D "read_file $(repeat 129 '%di ')"
expect_error "129 arguments" 129 "Too many probe arguments"

expect_fetch "an argument of 1,024 characters" "send_message text[$(repeat 1018 0)]" 'text=+0(%si):s8'
probe -D "send_message text[$(repeat 1019 0)]"
expect_error "an argument of 1,025 characters" 129 "over 1024 characters"

expect_fetch "an argument's name of 32 characters" "read_file $(repeat 32 n)=count" "$(repeat 32 n)=%si:s64"
probe -D "read_file $(repeat 33 n)=count"
expect_error "an argument's name of 33 characters" 234 "$(repeat 33 n)" "over 32 characters"

probe -D "$(repeat 63 g):$(repeat 63 e)=read_file"
expect_out "a given name of 63 characters" "p:$(repeat 63 g)/$(repeat 63 e) read_file+0"
for name in "$(repeat 64 e)" "$(repeat 64 g):e"; do
  probe -D "$name=read_file"
  expect_error "the name $name" 129 "over 63 characters"
done

# 29 bytes up to the location, 109 arguments of 37, and one of 32.
arguments="$(seq -f "$(repeat 29 n)%g=%%di" 100 208 | xargs) $(repeat 27 n)"
probe -D "read_file $arguments=%di"
expect_equal "a definition of 4,094 bytes" "${#out} $out" "4094 p:probe/read_file read_file+0 $arguments=%di"
probe -D "read_file ${arguments}n=%di"
expect_error "a definition of 4,095 bytes" 249 "4095 bytes" 4094

expect_fetch "a fetch of 63 characters" "send_message socket$(repeat 9 '->next')->peer->port:s8[4]" \
  "port=+0(+16($(repeat 9 '+72(')%di$(repeat 11 ')'):s8[4]"
probe -D "send_message socket$(repeat 9 '->next')->label:string"
expect_error "a fetch of 64 characters" 161 "too many pointers" --trace

# A condition is read with the options. Without --trace, which would reach this machine's kernel, a sound one ends here.
ONLY_MISPLACED="--if goes with --trace"
probe -l --if "$(nested 32 'count > 1')"
expect_error "a condition 32 deep" 129 "$ONLY_MISPLACED"
probe -l --if "$(nested 33 'count > 1')"
expect_error "a condition 33 deep" 129 "nested more than 32"
probe -l --if "count > $(repeat 4087 ' ')1"
expect_error "a condition of 4,096 characters" 129 "$ONLY_MISPLACED"
probe -l --if "count > $(repeat 4088 ' ')1"
expect_error "a condition of 4,097 characters" 129 "over 4096 characters"

# resolve_padded BYTES: a line of this size, with its newline.
resolve_padded() { printf '%*s\n' $(($1 - 1)) read_file >padded && probe --format=json --resolve <padded; }
resolve_padded $((16 << 20))
expect_json "a line of 16 MiB" .address "${address[read_file]}"
resolve_padded $(((16 << 20) + 1))
expect_error "a line of one byte more" 249 "over 16 MiB"

probe --apply <(echo "{\"version\":$(repeat 300000 '[')$(repeat 300000 ']')}")
expect_error "JSON that is nested deeper than the stack" 234 "line 1"

use_source <<C
volatile int sink;
static inline __attribute__((always_inline)) void inside(void) { sink = 1; }
static inline __attribute__((always_inline)) void past(void) { sink = 2; }
void $(repeat 63 a)(void) {}
void $(repeat 64 b)(void) {}
int main(void) { $(repeat 128 'inside();') $(repeat 129 'past();') }
C
probe -D inside
expect_equal "128 sites" "$status $(sort -u <<<"$out" | wc -l)" "0 128"
probe -D past
expect_error "129 sites" 222 "Too many( > 128)" --max-probes=129
probe -D past --max-probes=129
expect_equal "unless --max-probes allows them" "$status $(sort -u <<<"$out" | wc -l)" "0 129"
probe --format=json -D "$(repeat 63 a)" -D "$(repeat 64 b)"
expect_json "an event's name of 63 characters is kept, and one of 64 shortened" .event "$(repeat 63 a)" "$(repeat 63 b)"

# use_blocks COUNT: `deepest` is so many blocks down in main, and is in scope on line 2.
use_blocks() {
  use_source <<<"int main(void) { $(repeat $(($1 - 1)) '{ int outer;') { int deepest = 1;
    return deepest; $(repeat "$1" '}') }"
}
use_blocks 64
probe -D 'main:+1 deepest'
expect_match "a variable 64 blocks down" "$out" ' deepest=-[0-9]+\(%bp\):s32$'
use_blocks 65
probe -D 'main:+1 deepest'
expect_error "a variable 65 blocks down" 254 "Failed to find 'deepest'"

# Under the unit come main, the blocks and the variable.
use_blocks 1022
read_image program
expect_sites "DWARF entries 1,024 deep" main:+1 "$(line_sites '<stdin>' 2)"
use_blocks 1023
probe -D main:+1
expect_error "DWARF entries 1,025 deep" 182 damaged

use_source <<C
typedef struct { int member; } type0;
$(for ((n = 1; n <= 63; n++)); do echo "typedef type$((n - 1)) type$n;"; done)
type62 inside;
type63 past;
int main(void) {}
C
probe -D 'main inside.member'
expect_match "a type 64 deep" "$out" ' member=@\+0x[0-9a-f]+:s32$'
probe -D 'main past.member'
expect_error "a type 65 deep" 234 past

target=(-x "$(fixture long_locations)")
expect_fetch "a location of 1,024 operations" "main operations_1024" operations_1024=%di:s64
probe -D "main operations_1025"
expect_error "a location of 1,025 operations" 161 "too long a computation"
probe -D "main nodes_256"
expect_error "a location of 256 nodes is compiled, and left to --trace" 161 "too many pointers"
probe -D "main nodes_257"
expect_error "a location of 257 nodes" 161 "too long a computation"
limit=(prlimit --as=$((1 << 30)))
# ASan reserves terabytes of addresses, so it has to keep the limit itself.
! has_asan || limit=(env "ASAN_OPTIONS=${ASAN_OPTIONS-}:hard_rss_limit_mb=1024")
run "${limit[@]}" "$PROBE" "${target[@]}" -D "main knot"
expect_error "implicit pointers that branch 500 ways at each level" 254 "the pointer is optimized out"
