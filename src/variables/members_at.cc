#include "variables/members_at.h"

#include <fmt/format.h>

#include <algorithm>

namespace probeline {
namespace {

constexpr std::size_t most_designators = 16;

class Descent {
 public:
  explicit Descent(std::uint64_t size) : size_(size) {}

  void into(Designator at, std::uint64_t offset, const std::optional<VariableIndex>& index, int depth) {
    const Type& type = at.type;
    if (found.size() == most_designators || depth == deepest_nesting || --visits_left_ < 0) return;
    const bool is_whole = offset == 0 && !index && (size_ == 0 || size_ == type.size());
    const std::size_t before = found.size();
    if (type.kind() == Type::Kind::array && !(is_whole && size_ == 0)) into_element(at, offset, index, depth);
    if (type.kind() == Type::Kind::record && !(is_whole && size_ == 0)) into_members(at, offset, index, depth);
    const bool has_exact = std::any_of(found.begin() + static_cast<std::ptrdiff_t>(before), found.end(),
                                       [](const Designator& one) { return one.is_exact; });
    if (has_exact || (!is_whole && (index || !type.is_scalar() || size_ == 0))) return;
    found.resize(before);
    at.is_exact = is_whole;
    found.push_back(std::move(at));
  }

  std::vector<Designator> found;

 private:
  void into_element(const Designator& array, std::uint64_t offset, const std::optional<VariableIndex>& index,
                    int depth) {
    const Type element = array.type.target();
    const std::uint64_t size = element.size();
    if (size == 0) return;
    const auto go = [&](const std::optional<VariableIndex>& taken, const std::optional<VariableIndex>& left) {
      into({array.text + subscript(taken, size, static_cast<std::int64_t>(offset / size)), element}, offset % size,
           left, depth + 1);
    };
    const std::size_t before = found.size();
    if (!index || index->scale != size) go({}, index);
    if (index && found.size() == before && (index->scale == 0 || size % index->scale == 0)) go(index, {});
  }

  void into_members(const Designator& record, std::uint64_t offset, const std::optional<VariableIndex>& index,
                    int depth) {
    for (const Member& member : record.type.members()) {
      const std::uint64_t start = member.bit_offset / 8;
      const auto inner = [&] {
        return Designator{fmt::format("{}.{}", record.text, member.name), member.type, record.type, start};
      };
      const bool is_open_ended = member.type.kind() == Type::Kind::array && member.type.length().value_or(0) <= 1 &&
                                 start + member.type.size() + 8 > record.type.size();
      if (member.bit_size != 0) {
        const bool overlaps =
            member.bit_offset < 8 * (offset + size_) && 8 * offset < member.bit_offset + member.bit_size;
        if (overlaps && !index && found.size() < most_designators) found.push_back(inner());
      } else if (offset >= start && (offset - start < member.type.size() || is_open_ended)) {
        into(inner(), offset - start, index, depth + 1);
      }
    }
  }

  std::uint64_t size_;
  int visits_left_ = 512;
};

}  // namespace

std::string subscript(const std::optional<VariableIndex>& index, std::uint64_t element_size, std::int64_t number) {
  if (!index) return fmt::format("[{}]", number);
  if (index->text.empty() || index->scale != element_size) return "[...]";
  return number == 0 ? fmt::format("[{}]", index->text)
                     : fmt::format("[{} {} {}]", index->text, number < 0 ? '-' : '+', std::abs(number));
}

std::vector<Designator> members_at(const Type& type, std::uint64_t offset, std::uint64_t size,
                                   const std::optional<VariableIndex>& index) {
  Descent descent(size);
  descent.into({"", type}, offset, index, 0);
  if (std::ranges::any_of(descent.found, &Designator::is_exact))
    std::erase_if(descent.found, [](const Designator& one) { return !one.is_exact; });
  return std::move(descent.found);
}

}  // namespace probeline
