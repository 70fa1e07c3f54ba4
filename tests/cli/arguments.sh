#!/usr/bin/env bash
# C expressions become fetches. At an entry, the calling convention and the layout in socket.c give the answers.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

for toolchain in {clang,gcc}-{arm64,x86_64}-{4,5}; do
  use_kernel "$(fixture "vmlinux-$toolchain")"
  [[ $toolchain == *arm64* ]] && r=(%x0 %x1 %x2 %x3) || r=(%di %si %dx %cx)
  expect_fetch "$toolchain: parameters" "send_message \$params" \
    "socket=${r[0]}:x64 text=${r[1]}:x64 length=${r[2]}:s32 flags=${r[3]}:x64"
  expect_fetch "$toolchain: members" "send_message socket->local.host socket->peer->port socket->grid[2][1]" \
    "host=+12(${r[0]}):x32 port=+0(+16(${r[0]})):x16 grid=+66(${r[0]}):s16"
  probe -D "send_message socket->is_kernel"
  expect_match "$toolchain: a bitfield" "$out" " is_kernel=\\+4\\(${r[0]}\\):b1@3/(8|32)\$"
done

# expect_argument ARGUMENT FETCH
expect_argument() { expect_fetch "$1" "send_message $1" "$2"; }
expect_argument n=length n=%dx:s32
expect_argument length:u length_u=%dx:u32
expect_argument n=length:x8 n=%dx:x8
expect_argument s=text:string 's=+0(%si):string'
expect_argument s=text:ustring 's=+0(%si):ustring'
expect_argument 'socket->label:string' 'label=+0(+24(%di)):string'
expect_argument 'socket->name:string' 'name=+32(%di):string'
expect_argument 'socket->cookie' 'cookie=+32(%di):s64'
expect_argument 'socket->state@user' 'state=+u0(%di):s32'
expect_argument 'socket.next.state' 'state=+0(+72(%di)):s32'
expect_argument 'c=text[3]' 'c=+3(%si):s8'
expect_argument 'c=*text' 'c=+0(%si):s8'
expect_argument 'p=&socket->state' 'p=%di:x64'
expect_argument 'length %ax' 'length=%dx:s32 %ax'
for name in packets_sent sink; do
  probe -D "send_message $name"
  expect_match "the global $name" "$out" " $name=@($name(\\+0)?|_text\\+$((${address[$name]} - address[_text]))):s64\$"
done
probe -D "send_message socket->state socket->next->state"
expect_equal "two members of one name get two names" "$(grep -oE '\w+=' <<<"$out" | sort -u | wc -l)" 2
expect_fetch "current->comm leaves its name to an argument that asks for it" "resume current->comm:string comm=\$comm" \
  "comm_1=\$comm:string comm=\$comm"
# The kernel calls an argument without a name argN.
probe -D "resume current->comm:string \$comm"
expect_match "current->comm and \$comm get two names" "$out" ' (comm=[$]comm:string (comm_1=)?|comm_1=[$]comm:string (comm=)?)[$]comm$'
probe -D "above position" --in read_file
expect_match "a variable of the function that an inline sits in" "$out" ' position=%[a-z0-9]+:s64$'
expect_fetch "a constant of a .constprop clone" "scaled factor" 'factor=\42:s64'

# expect_refusal NAME SPEC TEXT...
expect_refusal() {
  probe -a "$2"
  expect_match "$1 installs nothing" "$status:$(kprobes)" '^(1[6-9]|2[0-9])[0-9]:$'
  expect_contains "$1 is explained" "$err" "${@:3}"
}
expect_refusal "an unknown variable" "send_message lenght" "Failed to find 'lenght' in this function." length
expect_refusal "an unknown member" "send_message socket->stat" "struct socket" state
expect_refusal "a member of a nested structure" "send_message socket->host" local.host
expect_refusal "a member of a number" "send_message length->x" length int
expect_refusal "an index outside its array" "send_message socket->grid[3][0]" outside "3 elements"
expect_refusal "a number as a string" "send_message length:string" length char
expect_refusal "an address that needs a sum" "send_message &socket->peer" peer tracefs
expect_refusal "a variable that has no value any more" "drop_message:+$(below drop_late drop_message) reason" \
  "Failed to find the location of the 'reason' variable at this address." drop_message+ drop_message:+1
expect_refusal "a variable of one of two functions" "may_create label" label --allow-missing
expect_fetch "--allow-missing marks the other" "may_create label" $'label=\\0xdeade12d:s64\nlabel=%di:s64' --allow-missing
probe -D "may_create \$params"
expect_contains "\$params says what it leaves out, so that sites can share an event" "$status $err" "0 " "mode is left out" \
  "label is left out"

use_program "$(fixture server-O0)"
expect_sites "at -O0 a variable moves the probe past the prologue" "serve code" \
  "$(cut -d' ' -f1 rows | within serve | sort -u | sed -n 2p)"
for build in pie fixed clang split; do
  use_program "$(fixture server-$build)"
  # The kernel adds @+N to the probe's address less its file offset.
  bias=$((address[serve] - $(symbol_offset "$image" serve)))
  expect_fetch "$build: a program's parameters and global" "serve code p=path:string requests" \
    "code=%di:s32 p=+0(%si):string requests=@+$(printf '0x%x' $((address[requests] - bias))):s64"
done
use_program "$(fixture overloads)"
probe -D "n::W::f(int) this->total"
expect_match "a member of this" "$out" ' total=\+0\([-+][0-9]+\(%[bs]p\)\):s32$'

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
: >"$TRACEFS_PATH/README"
expect_fetch "a kernel without hexadecimal types" "send_message flags" flags=%cx:u64
