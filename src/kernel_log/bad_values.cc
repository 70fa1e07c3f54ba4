#include "kernel_log/bad_values.h"

#include "base/errno_names.h"
#include "base/text.h"
#include "values/reading.h"

namespace probeline {
namespace {

constexpr std::uint64_t page = 4096;

std::string plus_offset(std::string_view name, std::uint64_t offset) {
  if (offset == 0) return std::string(name);
  return offset < page ? fmt::format("{} + {:#x}", name, offset) : fmt::format("{} - {:#x}", name, -offset);
}

/// A walk through a list takes each link's address less this much.
std::string link_at(const Type& record, std::uint64_t offset) {
  for (const Member& member : record.members()) {
    const std::string type = member.type.name();
    if (member.bit_offset == 8 * offset && (contains(type, "list_") || type == "struct rb_node"))
      return std::string(member.name);
  }
  return "";
}

std::string poison_in(std::uint64_t value) {
  constexpr auto poisons =
      std::to_array<std::pair<std::uint64_t, std::string_view>>({{0xdead000000000100, "LIST_POISON1"},
                                                                 {0xdead000000000122, "LIST_POISON2"},
                                                                 {0xdead000000000200, "LIST_POISON2"}});
  for (const auto& [poison, name] : poisons) {
    if (value == poison) return fmt::format("{}, which an entry gets when it is taken off its list", name);
  }
  if (value - 0xdead000000000000 + page < 2 * page)
    return "near a list poison, which an entry gets when it is taken off its list";
  constexpr auto fillings = std::to_array<std::pair<std::uint64_t, std::string_view>>(
      {{0x6b6b6b6b6b6b6b6b, "the slab poison of freed memory"},
       {0xa56b6b6b6b6b6b6b, "the slab poison of freed memory"},
       {0x5a5a5a5a5a5a5a5a, "the slab poison of memory that was never set"},
       {0xbbbbbbbbbbbbbbbb, "the slab poison of a red zone"},
       {0xcccccccccccccccc, "the slab poison of a red zone"},
       {0xaaaaaaaaaaaaaaaa, "the poison of a freed page"}});
  for (const auto& [filling, meaning] : fillings) {
    if (value - filling + page < 2 * page) return std::string(meaning);
  }
  return "";
}

}  // namespace

BadValue judge_pointer(std::uint64_t value, const Type& pointee) {
  const std::string text = show_scalar({.shape = Reading::Shape::pointer, .size = 8}, value).text;
  if (value == 0) return {text, "NULL"};
  if (value < page) return {text, fmt::format("a small offset from NULL: {}", plus_offset("NULL", value))};
  if (const std::string link = -value < page ? link_at(pointee, -value) : ""; !link.empty())
    return {fmt::format("{:#x}", value),
            fmt::format("what holds a `{}` that is NULL, as at the end of a broken list, or else {}", link, text)};
  if (-value <= largest_errno) return {text, "an error pointer"};
  if (std::string poison = poison_in(value); !poison.empty()) return {text, std::move(poison)};
  // With five levels of page tables there are more addresses of both kinds, which nothing uses unasked.
  if (value >> 48 == 0) return {text, "a user address"};
  if (value >> 56 != 0xff) return {text, "no canonical address"};
  return {text, "", false};
}

}  // namespace probeline
