#include "cli/redaction.h"

#include <arpa/inet.h>
#include <nlohmann/json.hpp>

#include "base/path.h"
#include "base/text.h"

namespace probeline::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view hidden = "<redacted>";

/// Numbers just below 2^64 are errors.
bool is_kernel_pointer(std::uint64_t number) {
  return (number >> 56 == 0xff || (number >> 48 & 0xff) == 0xff) && -number > std::uint64_t{1} << 16;
}

bool is_network_address(std::string_view word) {
  std::array<char, sizeof(in6_addr)> bytes{};
  const auto parses_as = [&](int family, std::string_view text) {
    return inet_pton(family, std::string(text).c_str(), bytes.data()) == 1;
  };
  const bool is_hardware = word.size() == 17 && std::ranges::count(word, ':') == 5;
  return parses_as(AF_INET, before_any(word, ":")) || is_hardware || (word.size() > 2 && parses_as(AF_INET6, word));
}

std::size_t size_of_string(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2U : 1U;
  return std::min(end + 1, text.size());
}

/// `{1, 2, 3, 4}` may be the bytes of a buffer or of an address.
std::size_t size_of_numbers(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789abcdefx-., ", 1);
  return end != std::string_view::npos && text[end] == '}' && std::ranges::count(text.substr(0, end), ',') >= 3
             ? end + 1
             : 0;
}

/// A name may have spaces, so a path goes on up to a word with which one of our sentences does.
std::size_t size_of_path(std::string_view text, bool is_in_brackets) {
  if (is_in_brackets) return std::min(text.rfind('>', text.find(">,")), text.size());
  constexpr std::string_view sentence_words =
      "and as at by does for forbids from has in is mapped of on open that to was which with";
  std::size_t end = 0;
  for (const std::string_view word : split(text, " \n")) {
    const auto start = static_cast<std::size_t>(word.data() - text.data());
    if (end != 0 && (start != end + 1 || text[end] == '\n' || std::ranges::count(split(sentence_words), word) != 0))
      break;
    end = start + word.size();
    if (contains(",.:)", word.substr(word.size() - 1))) return end - 1;
  }
  return end;
}

/// Of a source file, the name and the line are the answer.
std::string_view shown_part_of(std::string_view path) {
  const std::string_view name = base_name(path);
  return glob_matches("*.[chS]:[0-9]*", name) && !contains(name, " ") ? name : hidden;
}

bool is_sensitive_word(std::string_view word) {
  if (is_network_address(word)) return true;
  const bool is_hex = word.starts_with("0x") || word.size() == 16;
  const auto number = word.starts_with('-') ? std::optional<std::uint64_t>(parse_signed(word))
                      : is_hex              ? parse_hex(word)
                                            : parse_decimal(word);
  return number && is_kernel_pointer(*number);
}

void redact_member(const std::string& key, Json& value, bool is_program_data, bool is_of_frame);

void redact_value(Json& value, bool is_program_data) {
  if (value.is_object()) {
    for (const auto& member : value.items())
      redact_member(member.key(), member.value(), is_program_data, value.contains("line"));
  } else if (value.is_array()) {
    for (Json& element : value) redact_value(element, is_program_data);
  } else if (value.is_number_integer() && is_kernel_pointer(value.get<std::uint64_t>())) {
    value = hidden;
  } else if (value.is_string()) {
    // Among values, a buffer's bytes cannot be told from the name of an enumerator.
    const auto& text = value.get_ref<const std::string&>();
    const bool is_path = text.size() > 1 && text.starts_with('/') && !text.starts_with("/*") && !text.starts_with("//");
    value = is_path || (is_program_data && text != "NULL" && !glob_matches("ERR_PTR(-E*)", text)) ? std::string(hidden)
                                                                                                  : redacted_text(text);
  }
}

void redact_member(const std::string& key, Json& value, bool is_program_data, bool is_of_frame) {
  constexpr std::string_view keys_of_values = "args variables values members compared results";
  if (key == "file" && is_of_frame && !is_program_data && value.is_string()) {
    if (const auto& path = value.get_ref<const std::string&>(); path.starts_with('/'))
      value = std::string(base_name(path));
    return;
  }
  redact_value(value, is_program_data || std::ranges::count(split(keys_of_values), key) != 0);
}

/// A number that reads as an address, under `args_text`, is one under `args` too.
void redact_numbers_behind_texts(Json& value) {
  for (const auto& member : value.items()) {
    if (member.value().is_structured()) redact_numbers_behind_texts(member.value());
    const std::string plain = member.key().ends_with("_text") ? member.key().substr(0, member.key().size() - 5) : "";
    if (!value.is_object() || !member.value().is_object() || !value.contains(plain) || !value[plain].is_object())
      continue;
    for (const auto& readable : member.value().items()) {
      const bool is_address =
          readable.value().is_string() && is_network_address(readable.value().get_ref<const std::string&>());
      if (is_address && value[plain].contains(readable.key())) value[plain][readable.key()] = hidden;
    }
  }
}

}  // namespace

std::string redacted_text(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const char before = shown.empty() ? ' ' : shown.back();
    const bool starts_name = contains(" \t\n=<(", {&before, 1}) && text.size() > 1;
    const bool starts_path = starts_name && ((text[0] == '/' && !contains(" */=", text.substr(1, 1))) ||
                                             text.starts_with("./") || text.starts_with("../") || text[0] == '@');
    std::size_t size = text[0] == '"'   ? size_of_string(before_any(text, "\n"))
                       : text[0] == '{' ? size_of_numbers(text)
                                        : 0;
    if (size != 0) {
      shown += hidden;
    } else if (starts_path) {
      size = std::max<std::size_t>(size_of_path(before_any(text, "\n"), before == '<'), 1);
      shown += shown_part_of(text.substr(0, size));
    } else {
      size = std::min(text.find_first_not_of("0123456789abcdefABCDEFx:.", text[0] == '-' ? 1 : 0), text.size());
      while (size > 1 && contains(".:", text.substr(size - 1, 1)) && !text.substr(0, size).ends_with("::")) --size;
      const bool is_alone = !is_word_character(before) && (size == text.size() || !is_word_character(text[size]));
      if (size == 0 || !is_alone || !is_sensitive_word(text.substr(0, size))) {
        // What follows a label, as in `head:ffff8880...`, is tried by itself.
        shown += text.substr(0, size = 1);
      } else {
        shown += hidden;
      }
    }
    text.remove_prefix(size);
  }
  return shown;
}

std::string redacted_json(std::string_view lines) {
  std::string shown;
  for (const std::string_view line : split(lines, "\n")) {
    Json object = Json::parse(line, nullptr, false);
    if (!object.is_structured()) continue;
    redact_numbers_behind_texts(object);
    redact_value(object, false);
    shown.append(object.dump(-1, ' ', true)).push_back('\n');
  }
  return shown;
}

}  // namespace probeline::cli
