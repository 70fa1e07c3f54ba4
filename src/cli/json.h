// `--format=json`: one object a line. Documentation/formats.md lists the keys, which scripts rely on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probeline/probes.h"
#include "probeline/trace.h"

namespace probeline::cli {

std::string json_string(std::string_view text);
std::string json_array(const std::vector<std::string>& values);
std::string to_json(const Value& value);

/// Writes an object key by key. A tree of nlohmann::json values would take longer than resolving an address does.
class JsonObject {
 public:
  JsonObject& text(std::string_view key, std::string_view value);
  /// Null if empty.
  JsonObject& text_or_null(std::string_view key, std::string_view value) {
    return value.empty() ? raw(key, "null") : text(key, value);
  }
  JsonObject& number(std::string_view key, std::optional<std::uint64_t> value) {
    return raw(key, value ? std::to_string(*value) : "null");
  }
  JsonObject& flag(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  /// It writes a string, since JSON's numbers lose the low bits of an address.
  JsonObject& address(std::string_view key, std::optional<std::uint64_t> value);
  JsonObject& texts(std::string_view key, const std::vector<std::string>& values);
  /// The values are JSON already.
  JsonObject& array(std::string_view key, const std::vector<std::string>& values) {
    return raw(key, json_array(values));
  }
  /// `add(object, item)` gives each item's object its keys.
  JsonObject& objects(std::string_view key, const auto& items, auto add) {
    raw(key, "[");
    for (const auto& item : items) {
      JsonObject object;
      add(object, item);
      json_.append(json_.back() == '[' ? "" : ",").append(object.json_) += '}';
    }
    json_ += ']';
    return *this;
  }
  /// Adds the frame's keys to this object.
  JsonObject& frame(const Frame& frame);
  JsonObject& frames(const std::vector<Frame>& frames);
  /// Each value goes under its name. Those that people read another way are also under `KEY_text`.
  JsonObject& values(std::string_view key, const std::vector<Value>& values);
  /// `json` is a finished value.
  JsonObject& raw(std::string_view key, std::string_view json);

  std::string finish() const { return json_ + "}"; }
  std::string line() const { return json_ + "}\n"; }

 private:
  std::string json_ = "{";
};

/// What -D and --add print, and --apply reads.
std::string to_json_line(const Probe& probe);
Result<std::vector<Probe>> parse_probes(std::string_view text, std::string_view file_name);

}  // namespace probeline::cli
