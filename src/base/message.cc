#include "base/message.h"

namespace probeline {

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char c : text) c == '\n' ? line += "\\x0a" : c == '\r' ? line += "\\x0d" : line += c;
  return line;
}

}  // namespace probeline
