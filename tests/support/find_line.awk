# The first line of a kernel function that holds a text: its number, or how far it is below the declaration.
# usage: awk -v name=FUNCTION -v text=TEXT [-v relative=1] -f find_line.awk FILE
$0 ~ "^[a-z].*[ *]" name "[(][^;]*$" { declaration = NR }
declaration && index($0, text) { print NR - relative * declaration; found = 1; exit }
/^}/ { declaration = 0 }
END { exit !found }
