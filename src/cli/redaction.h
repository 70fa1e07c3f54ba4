// --redact: what is printed loses its buffers, paths, network addresses and kernel pointers. It is done to the finished
// output, so that no printer can forget it.
#pragma once

#include <string>
#include <string_view>

namespace probeline::cli {

std::string redacted_text(std::string_view text);
/// Each line is an object.
std::string redacted_json(std::string_view lines);

}  // namespace probeline::cli
