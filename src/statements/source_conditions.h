// What a line of C source tests, as far as its words tell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace probeline {

/// `if`, `file->f_mode` and `count` of `if (file->f_mode & count)`.
std::vector<std::string> expressions_in(std::string_view text);

/// Whether an expression of the text starts with this variable or keyword.
bool names(std::string_view text, std::string_view word);

/// Whether the line is a whole statement without any test in it, such as `end = start + len;`.
bool is_plain_statement(std::string_view text);

}  // namespace probeline
