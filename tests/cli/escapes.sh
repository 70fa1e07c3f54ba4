#!/usr/bin/env bash
# Names and paths come from files and users. None may add a tracefs line, steer the terminal or break JSON.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "$0")/frames.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"

# expect_harmless NAME: the last command said something, with no control character but newline and tab, and no name
# started a line. Each odd name here has `forged` behind its newline.
expect_harmless() {
  local said=$'\n'$out$'\n'$err
  if ((status == 0 || status == 129 || status > 160)) && [[ -n $out$err && ${said//[$'\t\n']/} != *[[:cntrl:]]* &&
    $said != *$'\x9b'* && ! $said =~ $'\n'[[:blank:]]*forged ]]; then
    pass "$1"
  else
    fail "$1" "$(cat -v <<<"${said:1}")" "text with no control character, and no forged line"
  fi
}

# The names keep their lengths, so the file stays sound: a function, a variable, two files and a member.
sed 's/copy_through_locals/c\x1b[2J\nforged "\\\xc2\x9b\xff#/g; s/position/p\nforged/g
  s/socket\.c/\x1b]0;\a".c/g; s/hooks\.c/\nforged/g; s/cookie/c\x1b[2Jk/g' "$image" >odd
target=(-k odd)
ODD=${address[copy_through_locals]}

set_kprobes "p:t/function $ODD" "p:t/file send_message" "p:t/path security_create" $'p:t/e\e[2J missing\e[2J x\e=\\"\a"'
for words in -l "-l --long" "-l --format=perf" "-v -l" -F "-L send_message" "-V read_file" "-V send_message" \
  "-D c?[!ue]*" "-D send_message@read.c" "-D send_message:+99" "-n -a c?[!ue]*" "--bootconfig -D c?[!ue]*" "-n -d *" \
  "-D may_create" "-L may_create" "-L c?[!ue]*" "-V c?[!ue]*" "-D security_create@read.c" "-D security_create:+99" \
  "-n -v -a security_create" "--resolve $ODD security_create" "--annotate security_create" "--annotate read_file"; do
  read -ra arguments <<<"$words"
  probe "${arguments[@]}"
  expect_harmless "$words"
  probe --format=json "${arguments[@]}"
  [[ -z $out || $words == *boot* || $words == *perf ]] ||
    expect_equal "$words is a JSON object a line" "$(jq -c 'objects | 1' <<<"$out" | wc -l):$(tr -d '\n -~' <<<"$out")" "$(wc -l <<<"$out"):"
done
probe --format=json -l function
expect_json "JSON keeps the name" '.frames[0].function | startswith("c\u001b[2J\nforged \"\\")' true
for spec in 'send_message socket->cooky' 'read_file positio' "read_file \$params"; do
  probe -D "$spec"
  expect_harmless "-D $spec"
done

probe --decode <<<"RIP: 0010:$(frame_at "${address[security_create]}")"
expect_harmless --decode

set_kprobes
probe -a 'c?[!ue]*' -a "read_file \$params"
expect_match "an odd function and variable are added as two sound lines" "$(kprobes)" \
  $'^p:probe/\\w+ _text\\+[0-9]+\np:probe/read_file _text\\+[0-9]+( \\w+=[!-~]+)+$'

target=(-k "$image")
for spec in $'read_file\np:forged/e resume' $'read_file %di\n-:other/' $'e\nforged=read_file' 'read_file %di#x' \
  $'read_file \\"a\e[2J"' $'read_file %di\xa0%si' $'missing\e[2J' $'"missing\nforged"' $'read_file@"a\nforged"' \
  $'read_file;a\nforged' $'read_file:1\nforged'; do
  set_kprobes
  probe -a "$spec"
  expect_harmless "the spec ${spec@Q}"
  expect_match "${spec@Q} adds no second line, and no odd character" "$(kprobes)" '^(p:probe/read_file [ !$-~]+)?$'
done
ODD_NAME=$'no\e[2J\nforged'
for option in -k -x -m -p -s --tracefs --kallsyms --format --debug-dir --symfs --target-ns --max-probes --in; do
  run "$PROBE" -v -k "$image" $option "./$ODD_NAME" -a missing
  expect_harmless "an odd value of $option"
done
for action in -D -L -V -d --apply --decode --annotate --stacks "--annotate read_file --samples" "-l --if" \
  "-l --returns"; do
  read -ra arguments <<<"$action"
  probe "${arguments[@]}" "$ODD_NAME"
  expect_harmless "an odd value of $action"
done
probe "--$ODD_NAME"
expect_harmless "an odd option"

mkdir "$ODD_NAME"
cp "$(fixture server-pie)" "$TESTDATA/kernel/fs/read.c" "$ODD_NAME"
probe -s "$ODD_NAME" -L read_file
expect_harmless "source in an odd folder"
for words in --find-debug "--find-debug -v" "--index -v" "-D missing" "-V serve" "--resolve 0x1"; do
  read -ra arguments <<<"$words"
  run "$PROBE" -x "$ODD_NAME/server-pie" "${arguments[@]}"
  expect_harmless "$words for a program in an odd folder"
done

for name in 'a b' 'a#b' $'a\tb' $'a\nforged' $'a\e[2J'; do
  cp "$(fixture server-pie)" "$name"
  run "$PROBE" -x "./$name" serve
  expect_harmless "a program called ${name@Q}"
  expect_equal "${name@Q} is refused, since tracefs has no quoting" "$status:$(uprobes)" 234:
done
for name in 'a"b' "a'b" 'a\b' a:b 'é%{}'; do
  cp "$(fixture server-pie)" "$name"
  set_uprobes
  run "$PROBE" -x "./$name" serve
  run "$PROBE" --format=json -l serve
  expect_json "a program called $name is added and listed" '.point, .image' serve@programs/server.c "$SCRATCH/$name"
done
