#include "base/result.h"
#include "cli/option_table.h"

namespace probeline::cli {

std::string usage_text() {
  return "\n Usage: probe [OPTIONS] 'SPEC [ARGUMENT...]'\n"
         "    or: probe [OPTIONS] --add|-D SPEC | --del FILTER | --list | -L RANGE | -V SPEC | -F\n\n"
         " It takes the options of perf probe: --add, --del, --line, --vars, --externs, --range, --force, --verbose,\n"
         " --quiet and the rest. probe --help shows examples and every option.\n";
}

std::string help_text() {
  std::string text =
      "probe finds the kernel's source line behind an error, a slow call or a crash, and puts probes on lines.\n\n"
      "Examples:\n"
      "  probe -L vfs_read                        which lines can be probed\n"
      "  probe -V vfs_read:+6                     which variables are there\n"
      "  probe 'vfs_read:+6 count file->f_mode'   add a probe\n"
      "  probe -l                                 list the probes\n"
      "  probe -d 'vfs_read*'                     delete them\n"
      "  probe -x libc 'malloc bytes'             probe a library\n"
      "  probe --trace 'vfs_read count' -- ls     watch it live, for one command\n"
      "  probe --why --rerun -- ./app             which check made it fail\n"
      "  probe --why fsync --slower-than 50ms     where the time went\n"
      "  probe --cover tcp_ack --duration 5       which lines ran\n"
      "  dmesg | probe --decode                   add source lines to a stack trace\n\n"
      " Usage: probe [OPTIONS] ACTION [-- COMMAND...]\n\n"
      "A SPEC is [[GROUP:]EVENT=]PLACE [ARGUMENT...], and a PLACE one of FUNC[@FILE], FUNC:+LINE, FUNC+OFFSET,\n"
      "FUNC%return, FUNC;PATTERN, FILE:LINE, 0xADDRESS or %PROVIDER:MARKER. A target applies to the specs after it.\n\n"
      "Actions:\n";
  for (const Option& option : option_table()) {
    if (option.name == "vmlinux") text += "\nOptions:\n";
    const std::string letter = option.letter == 0 ? "" : fmt::format("-{},", option.letter);
    text +=
        fmt::format("  {:3} {:26} {}\n", letter, fmt::format("--{} {}", option.name, option.value_name), option.help);
  }
  return text;
}

}  // namespace probeline::cli
