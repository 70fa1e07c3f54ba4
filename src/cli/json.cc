#include "cli/json.h"

#include <nlohmann/json.hpp>

#include <sstream>

#include "base/result.h"
#include "base/text.h"

namespace probeline::cli {
namespace {

constexpr int definitions_version = 1;

Result<Probe> parse_probe(const nlohmann::json& object) {
  if (!object.is_object() || !object.contains("version") || !object["version"].is_primitive())
    return fail(EINVAL, "it is not an object that -D --format=json wrote");
  if (object["version"] != definitions_version) {
    return fail(ENOTSUP, "it has format version {}, and this probe reads version {}",
                object["version"].dump().substr(0, 40), definitions_version);
  }
  const auto text = [&](const char* key) {
    return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
  };
  Probe probe{
      .spec = text("spec"), .definition = text("definition"), .skipped = text("skipped"), .build_id = text("build_id")};
  if (probe.definition.empty() && probe.skipped.empty())
    return fail(EINVAL, "it has neither \"definition\" nor \"skipped\"");
  const auto address = parse_hex(text("address"));
  if (address && object.contains("offset") && object["offset"].is_number_unsigned())
    probe.site = {{*address}, text("symbol"), object["offset"].get<std::uint64_t>()};
  return probe;
}

}  // namespace

std::string json_string(std::string_view text) {
  const bool is_plain = std::ranges::all_of(text, [](char c) { return c >= ' ' && c < 0x7f && c != '"' && c != '\\'; });
  if (is_plain) return std::string(1, '"').append(text).append(1, '"');
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string json_array(const std::vector<std::string>& values) { return "[" + join(values, ",") + "]"; }

JsonObject& JsonObject::raw(std::string_view key, std::string_view json) {
  json_.append(json_.size() > 1 ? ",\"" : "\"").append(key).append("\":").append(json);
  return *this;
}

JsonObject& JsonObject::text(std::string_view key, std::string_view value) { return raw(key, json_string(value)); }

JsonObject& JsonObject::address(std::string_view key, std::optional<std::uint64_t> value) {
  return raw(key, value ? fmt::format("\"{:#x}\"", *value) : "null");
}

JsonObject& JsonObject::texts(std::string_view key, const std::vector<std::string>& values) {
  std::vector<std::string> items;
  std::ranges::transform(values, std::back_inserter(items), json_string);
  return array(key, items);
}

JsonObject& JsonObject::frame(const Frame& frame) {
  return text("function", frame.function)
      .text("file", frame.file)
      .number("line", frame.line)
      .flag("inlined", frame.inlined);
}

JsonObject& JsonObject::frames(const std::vector<Frame>& frames) {
  return objects("frames", frames, std::mem_fn(&JsonObject::frame));
}

std::string to_json(const Value& value) {
  switch (value.kind) {
    case Value::Kind::signed_integer:
      return std::to_string(static_cast<std::int64_t>(value.number));
    case Value::Kind::unsigned_integer:
      return std::to_string(value.number);
    case Value::Kind::boolean:
      return value.text;
    default:
      return json_string(value.kind == Value::Kind::string ? value.bytes : value.text);
  }
}

JsonObject& JsonObject::values(std::string_view key, const std::vector<Value>& values) {
  std::vector<std::string> plain, readable;
  for (const Value& value : values) {
    plain.push_back(json_string(value.name) + ":" + to_json(value));
    if (!value.readable.empty()) readable.push_back(json_string(value.name) + ":" + json_string(value.readable));
  }
  raw(key, "{" + join(plain, ",") + "}");
  return readable.empty() ? *this : raw(fmt::format("{}_text", key), "{" + join(readable, ",") + "}");
}

std::string to_json_line(const Probe& probe) {
  JsonObject object;
  object.number("version", definitions_version).text("build_id", probe.build_id).text("spec", probe.spec);
  object.text("group", probe.group).text("event", probe.event).text_or_null("image", probe.image);
  // A cached definition has no site.
  const Site& site = probe.site;
  const bool is_placed = site.address.value != 0 || !site.symbol.empty();
  object.address("address", is_placed ? std::optional(site.address.value) : std::nullopt)
      .text_or_null("symbol", site.symbol);
  object.number("offset", is_placed ? std::optional(site.offset) : std::nullopt);
  if (probe.skipped.empty()) object.text("definition", probe.definition);
  if (!probe.skipped.empty()) object.text("skipped", probe.skipped);
  return object.frames(probe.site.frames).line();
}

// Objects are read one after another, wherever lines break, so a file that went through `jq` still works.
Result<std::vector<Probe>> parse_probes(std::string_view text, std::string_view file_name) {
  constexpr std::ptrdiff_t most_brackets = 1 << 24;
  if (std::ranges::count(text, '[') > most_brackets)
    return fail(EFBIG, "{} is too large to be definitions.", file_name);
  consume(text, "\xef\xbb\xbf");
  std::istringstream stream{std::string(text)};
  std::vector<Probe> probes;
  while (!(stream >> std::ws).eof()) {
    const auto start = static_cast<std::size_t>(stream.tellg());
    const auto bad = [&](int code, std::string_view why) {
      return fail(code, "Cannot use line {} of {}: {}.", std::ranges::count(text.substr(0, start), '\n') + 1, file_name,
                  why);
    };
    nlohmann::json value;
    try {
      stream >> value;
    } catch (const nlohmann::json::exception&) {
      return bad(EINVAL, "it is not JSON. --apply takes what -D --format=json wrote, and nothing else");
    }
    for (const nlohmann::json& object :
         value.is_array() ? std::move(value) : nlohmann::json::array({std::move(value)})) {
      auto probe = parse_probe(object);
      if (!probe) return bad(probe.error().code, probe.error().cause);
      probes.push_back(std::move(*probe));
    }
  }
  return probes;
}

}  // namespace probeline::cli
