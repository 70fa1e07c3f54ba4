#include <algorithm>

#include "base/cursor.h"
#include "image/kallsyms.h"

namespace probeline {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t names_per_marker = 256;

std::size_t aligned(std::size_t offset, std::size_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}
std::uint32_t word_at(Bytes bytes, std::size_t offset) { return Cursor(bytes, offset).u32(); }

/// What each byte of a name stands for.
struct TokenTable {
  std::array<std::string_view, 256> tokens;
  std::size_t start = 0;
  std::size_t end = 0;  ///< This includes the index after the tokens.
};

/// Each digit stands for itself, so the ten of them show where the table is.
std::optional<TokenTable> read_tokens(Bytes bytes, std::size_t digits) {
  Cursor cursor(bytes, digits);
  for (unsigned token = '0'; token < 256; ++token) cursor.text();
  for (const std::size_t alignment : {4U, 8U}) {
    Cursor index(bytes, aligned(cursor.offset(), alignment));
    const auto offsets = index.read<std::array<std::uint16_t, 256>>();
    if (index.failed() || offsets[0] != 0 || offsets['0'] > digits || offsets['9'] != offsets['0'] + 18) continue;
    TokenTable table{.start = digits - offsets['0'], .end = index.offset()};
    for (std::size_t token = 0; token < 256; ++token)
      table.tokens[token] = Cursor(bytes, table.start + offsets[token]).text();
    return table;
  }
  return std::nullopt;
}

struct NameTable {
  std::size_t count_at = 0;
  std::vector<Bytes> names;
};

/// The count comes before the names, and the markers after them: the offset of every 256th.
std::optional<NameTable> read_names(Bytes bytes, std::size_t markers) {
  constexpr std::size_t longest_group = names_per_marker * 128;
  std::size_t groups = 1;
  while (word_at(bytes, markers + 4 * groups) - word_at(bytes, markers + 4 * groups - 4) - 2 * names_per_marker <
         longest_group)
    ++groups;
  const std::size_t last_group = word_at(bytes, markers + 4 * groups - 4);
  if (groups < 8 || last_group + longest_group > markers) return std::nullopt;
  for (std::size_t count_at = (markers - last_group - longest_group) / 4 * 4; count_at < markers - last_group;
       count_at += 4) {
    const std::size_t count = word_at(bytes, count_at);
    if (aligned(count, names_per_marker) != groups * names_per_marker) continue;
    NameTable table{count_at};
    Cursor cursor(bytes, count_at + (word_at(bytes, count_at + 4) == 0 ? 8 : 4));
    while (table.names.size() < count && cursor.offset() < markers) table.names.push_back(cursor.bytes(cursor.uleb()));
    if (table.names.size() == count && markers - cursor.offset() < 8) return table;
  }
  return std::nullopt;
}

/// Each way in which kernels have stored the addresses, as the first that gives them in order and near the tables.
std::vector<std::uint64_t> read_addresses(Bytes bytes, LinkAddress address, const TokenTable& tokens,
                                          const NameTable& names) {
  constexpr std::uint64_t largest_kernel = 1 << 30;
  const std::size_t size = aligned(4 * names.names.size(), 8);
  // Up to Linux 6.3 the offsets and their base come first, and from then on last.
  for (const std::size_t start : {tokens.end, names.count_at - 8 - size}) {
    const std::uint64_t base = Cursor(bytes, start + size).u64();
    for (const bool counts_from_itself : {false, true}) {
      const bool has_absolute_ones = static_cast<std::int32_t>(word_at(bytes, start + 4 * names.names.size() - 4)) < 0;
      std::vector<std::uint64_t> addresses;
      for (Cursor cursor(bytes, start); addresses.size() < names.names.size();) {
        const std::uint64_t place = address.value + cursor.offset();
        const auto offset = static_cast<std::uint64_t>(std::int64_t{cursor.read<std::int32_t>()});
        addresses.push_back(counts_from_itself   ? place + offset
                            : !has_absolute_ones ? base + offset
                            : offset >> 63 != 0  ? base - 1 - offset
                                                 : offset);
      }
      const std::uint64_t middle = addresses[addresses.size() / 4];
      if (std::ranges::is_sorted(addresses) && (address + start).value - middle < largest_kernel) return addresses;
    }
  }
  return {};
}

}  // namespace

// scripts/kallsyms.c of the kernel makes the tables, and nothing in an image points to them.
std::optional<Kallsyms> Kallsyms::decode(Bytes bytes, LinkAddress address) {
  constexpr std::string_view digits = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009\0"sv;
  constexpr std::size_t largest_gap = 4 << 20;  // Some versions have the order of the names before the tokens.
  std::optional<TokenTable> tokens;
  for (std::size_t at = 0; !tokens && (at = as_text(bytes).find(digits, at + 1)) != std::string_view::npos;)
    tokens = read_tokens(bytes, at);
  if (!tokens) return std::nullopt;
  std::optional<NameTable> names;
  for (std::size_t markers = tokens->start / 4 * 4; !names && markers != 0 && tokens->start - markers < largest_gap;
       markers -= 4) {
    if (word_at(bytes, markers) == 0) names = read_names(bytes, markers);
  }
  const auto addresses = names ? read_addresses(bytes, address, *tokens, *names) : std::vector<std::uint64_t>();
  if (addresses.empty()) return std::nullopt;

  constexpr std::size_t longest_name = 512;
  std::string text;
  for (const Bytes name : names->names) {
    const std::size_t start = text.size();
    for (const std::uint8_t token : name) text += tokens->tokens[token].substr(0, longest_name - (text.size() - start));
    text += '\0';
  }
  Kallsyms kallsyms;
  kallsyms.text_ = std::make_shared<const std::string>(std::move(text));
  kallsyms.hides_addresses_ = false;
  for (Cursor cursor(as_bytes(*kallsyms.text_)); const std::uint64_t one : addresses) {
    if (const std::string_view name = cursor.text(); name.size() > 1)
      kallsyms.entries_.push_back({{one}, name.front(), name.substr(1)});
  }
  return kallsyms;
}

}  // namespace probeline
