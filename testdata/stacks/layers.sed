# Cut a printed stack down to the form of lines.awk.
/^    wait_for_input /,/^    serve at /!d
s/^ *//
s/ at [^ ]*\// at /
/ at /s/ \[[a-z_]*\]$//
