#include "objects/kernel_state.h"

#include <cstring>
#include <set>

#include "base/bits.h"
#include "bpf/objects.h"
#include "btf/parameters.h"

namespace probeline {

KernelObject KernelObject::operator[](std::string_view path) const {
  if (address_ == 0) return {};
  const std::optional<Route>& route = kernel_->types.route(type_, path);
  if (!route) return {};
  std::uint64_t address = address_;
  for (const std::uint64_t hop : route->hops) {
    address = kernel_->word_at(address + hop);
    if (address == 0) return {};
  }
  KernelObject part(*kernel_, route->type, address + route->bit_offset / 8);
  part.bit_offset_ = route->bit_offset % 8;
  part.bit_size_ = route->bit_size;
  const bool leads_to_structure = part.type_.is_pointer() && part.type_.target().kind() == Type::Kind::record;
  return leads_to_structure ? KernelObject(*kernel_, part.type_.target(), part.number()) : part;
}

KernelObject KernelObject::element(std::uint64_t index) const {
  if (address_ == 0) return {};
  const Type type = type_.kind() == Type::Kind::array ? type_.target() : type_;
  return {*kernel_, type, address_ + index * type.size()};
}

KernelObject KernelObject::container(std::string_view tag, std::string_view member) const {
  const auto offset = address_ != 0 ? kernel_->types.offset_of(tag, member) : std::nullopt;
  return offset ? kernel_->object(tag, address_ - *offset) : KernelObject();
}

std::uint64_t KernelObject::number() const {
  const std::uint64_t size = bit_size_ != 0 ? (bit_offset_ + bit_size_ + 7) / 8 : type_.size();
  std::uint64_t word = 0;
  if (address_ == 0 || size > sizeof word || !kernel_->read(address_, {reinterpret_cast<std::uint8_t*>(&word), size}))
    return 0;
  return bit_size_ != 0 ? word >> bit_offset_ & low_mask(bit_size_) : word;
}

std::int64_t KernelObject::signed_number() const {
  return address_ == 0 || type_.size() - 1 >= 8 ? 0 : sign_extend(number(), static_cast<unsigned>(8 * type_.size()));
}

std::string KernelObject::text() const {
  constexpr std::uint64_t longest_name = 255;
  const std::uint64_t start = type_.is_pointer() ? number() : address_;
  const std::uint64_t most = type_.size() != 0 ? type_.length().value_or(longest_name) : longest_name;
  std::string text;
  for (std::uint8_t c = 0; start != 0 && text.size() < most && kernel_->read(start + text.size(), {&c, 1}) && c != 0;)
    text += static_cast<char>(c);
  return text;
}

std::vector<KernelObject> KernelObject::list(std::string_view tag, std::string_view member) const {
  constexpr std::size_t longest_list = 1 << 22;
  std::vector<KernelObject> entries;
  const auto offset = address_ != 0 ? kernel_->types.offset_of(tag, member) : std::nullopt;
  if (!offset) return entries;
  const Type type = kernel_->types.structure(tag);
  std::set<std::uint64_t> seen{0, address_};
  for (std::uint64_t link = kernel_->word_at(address_); entries.size() < longest_list && seen.insert(link).second;
       link = kernel_->word_at(link))
    entries.emplace_back(*kernel_, type, link - *offset);
  return entries;
}

Result<std::unique_ptr<KernelState>> KernelState::open(Workspace& workspace) {
  OpenImage& image = *TRY(workspace.open({}));
  TRY(workspace.kernel().require_same_build(image));
  return std::make_unique<KernelState>(workspace, image, TRY(image.btf())->types());
}

// Unlike /proc/kcore, this needs no more rights than the probes do, and is in every kernel that takes them.
Result<void> KernelState::load_reader() {
  using namespace bpf;
  last_line_ = TRY(create_variable(sizeof(Line)));
  Assembler program;
  program.load(r3, r1, 0);
  program.set_map_value(record, last_line_.get());
  program.point(r1, record, offsetof(Line, bytes));
  program.set(r2, line_size);
  program.call(BPF_FUNC_probe_read_kernel);
  program.store(record, offsetof(Line, error), r0);
  program.call(BPF_FUNC_get_current_task);
  program.store(record, offsetof(Line, reader), r0);
  program.leave();
  reader_ = TRY(load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, program));
  return {};
}

const KernelState::Line& KernelState::line_at(std::uint64_t address) {
  constexpr std::size_t most_lines = 1 << 15;
  if (!has_reader_ && is_running()) has_reader_ = load_reader();
  if (lines_.size() == most_lines) forget();
  const auto [line, is_new] = lines_.try_emplace(address);
  if (is_new && !is_running()) line->second.error = dump_->read(address, line->second.bytes) ? 0 : 1;
  if (is_new && is_running() && *has_reader_ && bpf::run_with(reader_, address) &&
      !bpf::read_variable(last_line_, &line->second))
    line->second = {};
  return line->second;
}

bool KernelState::read(std::uint64_t address, std::span<std::uint8_t> bytes) {
  while (!bytes.empty()) {
    const std::size_t skipped = address % line_size;
    const std::size_t size = std::min(bytes.size(), line_size - skipped);
    const Line& line = line_at(address - skipped);
    if (line.error != 0) return false;
    std::memcpy(bytes.data(), line.bytes.data() + skipped, size);
    bytes = bytes.subspan(size);
    address += size;
  }
  return true;
}

std::uint64_t KernelState::word_at(std::uint64_t address) {
  return KernelObject(*this, integer_type(8, false), address).number();
}

KernelObject KernelState::object(std::string_view tag, std::uint64_t address) {
  const Type type = types.structure(tag);
  return {*this, type, type.size() != 0 ? address : 0};
}

std::uint64_t KernelState::address_of(std::string_view name) {
  const auto linked = image_.symbols().address_of(name);
  if (!linked) return 0;
  return is_running() ? workspace_.to_runtime(image_, *linked).value_or(RuntimeAddress()).value
                      : linked->value + slide();
}

KernelObject KernelState::variable(std::string_view name, std::string_view tag) {
  return object(tag, address_of(name));
}

KernelObject KernelState::own_task() {
  return object("task_struct", is_running() ? line_at(0).reader : address_of("init_task"));
}

}  // namespace probeline
