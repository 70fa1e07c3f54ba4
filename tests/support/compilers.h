// Builds a fixture for its instructions alone.
#pragma once

#include <fmt/format.h>

#include <map>
#include <stdexcept>

#include "base/path.h"
#include "support/scratch.h"

namespace probeline {

/// The path of the program. Nothing runs it, so the functions that it calls need only names.
inline std::string compiled(const std::string& compiler, const std::string& source) {
  static const std::map<std::string, std::string> commands{
      {"gcc_x86_64", "gcc"},
      {"gcc_x86_64_fixed", "gcc -fno-pic -no-pie"},
      {"clang_x86_64", "clang"},
      {"gcc_arm64", "aarch64-linux-gnu-gcc -freorder-blocks-and-partition"},
      {"clang_arm64", "clang --target=aarch64-linux-gnu"},
  };
  static const Scratch scratch;
  std::string path = fmt::format("{}/{}-{}", scratch.path(), compiler, base_name(source));
  const std::string command = fmt::format(
      "{{ echo 'int busy;'; printf 'void %s(){{}}\\n' alpha beta gamma delta epsilon zeta lock unlock complain abort "
      "lower work "
      "is_ready is_owner is_admin; }} | {} -O2 -g -w -fno-builtin -nostdlib -static -Wl,-e,alpha -o {} {} -xc -",
      commands.at(compiler), path, source);
  if (!is_regular_file(path) && std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
  return path;
}

}  // namespace probeline
