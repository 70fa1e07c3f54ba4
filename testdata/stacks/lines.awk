# The user frames that layers.cc gives, innermost first, as `probe --stacks` prints them but without folders or images.
# usage: awk [-v privacy=1] -f lines.awk layers.cc
match($0, /\/\/ @[a-z_]+$/) { line[substr($0, RSTART + 4)] = FNR }

END {
  print "wait_for_input at layers.cc:" line["wait_for_input"]
  print "parse body: chapter one [label parser, line " line["parse_label"] "]"
  print "parse at layers.cc:" line["parse"] " (inlined)"
  print "run callback [label, line " line["callback_label"] "]"
  print "called_from_script at layers.cc:" line["called_from_script"]
  print "script: on request [jit]"
  print "serve request" (privacy ? "" : ": /account?key=hunter2") " [label network, line " line["serve_label"] "]"
  print "serve at layers.cc:" line["serve"]
}
