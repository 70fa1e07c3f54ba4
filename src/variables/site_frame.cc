#include "variables/site_frame.h"

#include <elf.h>

#include "base/path.h"
#include "code/instructions.h"
#include "dwarf/call_frames.h"
#include "image/runtimes.h"
#include "variables/fetch.h"

namespace probeline {
namespace {

std::span<const Row> rows_of_symbol(const Position& position) {
  return position.unit->rows_in({position.symbol->address, position.symbol->address + position.symbol->size});
}

bool is_in_register(const Storage& storage) {
  return storage.front().kind == Piece::Kind::value &&
         storage.front().expression->operation == Operation::read_register;
}

/// On x86-64, a program's own variables end at the thread pointer. The kernel of arm64 has no current copy of that.
Result<Expression> thread_local_block_of(const Image& image) {
  const std::span<const Segment> segments =
      image.layout() == nullptr ? std::span<const Segment>() : image.layout()->segments();
  const auto block = std::ranges::find(segments, PT_TLS, &Segment::type);
  const bool is_program = std::ranges::count(segments, PT_INTERP, &Segment::type) != 0 ||
                          std::ranges::count(segments, PT_DYNAMIC, &Segment::type) == 0;
  // The C library can be run, and so has an interpreter.
  if (block == segments.end() || !is_program || contains(base_name(image.installed_path), ".so"))
    return fail(ErrorKind::unsupported, "it is in a library's thread-local storage, which the loader places");
  if (image.arch->thread_pointer_member.empty())
    return fail(ErrorKind::unsupported, "it is in thread-local storage, which a probe cannot find on {}",
                image.arch->name);
  return plus(leaf(Operation::thread_pointer),
              -(block->memory_size +
                (-(block->address.value + block->memory_size) & (std::max<std::uint64_t>(block->alignment, 1) - 1))));
}

}  // namespace

std::optional<LinkAddress> prologue_end(const Position& position) {
  const auto rows = rows_of_symbol(position);
  auto found = std::ranges::find_if(rows, [](const Row& row) { return row.ends_prologue != 0; });
  // GCC has no such mark. Without optimization, the first row covers the prologue and nothing else.
  if (found == rows.end())
    found = std::ranges::find_if(rows, [&](const Row& row) { return row.address != rows.front().address; });
  return found == rows.end() ? std::nullopt : std::optional(found->address);
}

Result<Expression> on_this_cpu(const Image& image, const Expression& address) {
  const auto offsets = image.symbols().address_of("__per_cpu_offset");
  if (!offsets)
    return fail(ErrorKind::unsupported, "it is per CPU, and {} has no table of the CPUs' areas", image.name);
  const Expression slot = combine(Operation::multiply, leaf(Operation::current_cpu), constant(8));
  return combine(Operation::add, load(combine(Operation::add, image_address(image, *offsets), slot), 8), address);
}

Result<Expression> static_address_in(const Image& image, LinkAddress address) {
  const Section* section = image.layout() == nullptr ? nullptr : image.layout()->section_at(address);
  if (section != nullptr && image.is_in_kernel() && contains(section->name, "percpu")) {
    if (image.kind == Image::Kind::module)
      return fail(ErrorKind::unsupported, "it is a per-CPU variable of a module, which is placed when that is loaded");
    // Up to Linux 6.14, x86-64 counts them from 0, and does not move them with the kernel.
    return on_this_cpu(image, section->address.value == 0 ? constant(address.value) : image_address(image, address));
  }
  if (section == nullptr) return fail(ErrorKind::optimized_out, "the linker discarded it");
  if (image.is_in_kernel() && section->name.starts_with(".init"))
    return fail(ErrorKind::optimized_out, "it is init data, which the kernel frees");
  return image_address(image, address);
}

Storage SiteFrame::storage_of(const Variable& variable, LocationView view) {
  // Each piece can point at a variable with as many pieces, so a bound on depth alone would leave 500 to the fourth.
  int pointers_left = 256;
  return storage_within(variable, view, 0, pointers_left);
}

Storage SiteFrame::storage_within(const Variable& variable, LocationView view, int depth, int& pointers_left) {
  constexpr int deepest_implicit_pointer = 4;
  const std::vector<LiveRange>& ranges = variable.locations().ranges;
  const auto range = std::ranges::find_if(
      ranges, [&](const LiveRange& one) { return !(view < corrected(one.from)) && view < corrected(one.to); });
  if (range == ranges.end()) return missing_storage(optimized_out());
  Storage storage = variable.storage_in(static_cast<std::size_t>(range - ranges.begin()));
  for (Piece& piece : storage) {
    if (piece.expression) {
      const auto bound = bind(piece.expression);
      piece = bound ? Piece{piece.kind, *bound, piece.bits} : Piece{.bits = piece.bits, .why_missing = bound.error()};
    } else if (piece.pointee_variable != nullptr && (depth >= deepest_implicit_pointer || --pointers_left < 0)) {
      piece = {.bits = piece.bits, .why_missing = optimized_out()};
    } else if (piece.pointee_variable != nullptr) {
      piece.pointee =
          std::make_shared<Storage>(storage_within(*piece.pointee_variable, view, depth + 1, pointers_left));
    }
  }
  return storage;
}

Result<Expression> SiteFrame::bind(const Expression& expression) {
  const Node& node = *expression;
  switch (node.operation) {
    case Operation::read_register:
      return general_register(node.number);
    case Operation::register_at_entry:
      return register_at_entry(node.number).or_else([&](const Error& gone) -> Result<Expression> {
        const auto frame = can_catch(node.number) ? call_frame_address() : fail(gone);
        if (!frame) return fail(gone);
        return caught_at_entry(node.number, *frame);
      });
    case Operation::static_address:
      return static_address_in(image_, {node.number});
    case Operation::thread_local_block:
      return thread_local_block_of(image_);
    case Operation::frame_base:
      return frame_base();
    case Operation::call_frame_address:
      return call_frame_address();
    case Operation::load:
      return load(TRY(bind(node.left)), node.number);
    default:
      if (!node.left) return expression;
      Expression left = TRY(bind(node.left));
      return combine(node.operation, std::move(left), TRY(bind(node.right)));
  }
}

// GCC writes the landing pad and ftrace's hook without counting them as instructions. So it files the views of a
// function's first statements under the address of the entry, while their rows are after the hook.
LocationView SiteFrame::corrected(LocationView bound) const {
  const Symbol& symbol = *position_.symbol;
  if (bound.view == 0 || bound.address != symbol.address || !position_.unit) return bound;
  if (position_.unit->rows_in({symbol.address, symbol.address + 1}).size() > bound.view) return bound;
  return {after_ftrace_hook(image_, symbol), bound.view};
}

Result<Expression> SiteFrame::general_register(std::uint64_t dwarf_number) const {
  if (dwarf_number >= image_.arch->registers.size())
    return fail(ErrorKind::unsupported, "it is in a floating-point or vector register, which a probe cannot read");
  return read_register(dwarf_number);
}

Result<Expression> SiteFrame::register_at_entry(std::uint64_t dwarf_number) const {
  Expression now = TRY(general_register(dwarf_number));
  if (!position_.is_at_entry() &&
      !is_unchanged_since_entry(image_, *position_.symbol, position_.address, static_cast<unsigned>(dwarf_number)))
    return fail(ErrorKind::optimized_out,
                "it is optimized out: it was in %{} at the function's entry, which may have changed since",
                image_.arch->registers[dwarf_number]);
  return now;
}

// A call is known by its frame's address, and a goroutine's frames move. A loop through the entry would overwrite what
// was kept there; the kernel's functions have ftrace's hook before any loop.
bool SiteFrame::can_catch(std::uint64_t dwarf_number) const {
  if (!catches_entry_values || std::ranges::count(image_.arch->argument_registers, dwarf_number) == 0) return false;
  if (image_.is_in_kernel()) return true;
  if (position_.real == none || is_go_function(image_, *position_.symbol)) return false;
  const LinkAddress entry = position_.unit->scopes[position_.real].entry;
  return std::ranges::none_of(position_.unit->ranges_of(position_.real), [&](const Range& range) {
    return std::ranges::any_of(decode_range(image_, range), [&](const PlacedInstruction& one) {
      return one.decoded.target == entry && one.decoded.flow != DecodedInstruction::Flow::call;
    });
  });
}

Expression SiteFrame::passed_value(const Variable& parameter) {
  const std::vector<LiveRange>& ranges = parameter.locations().ranges;
  if (position_.is_in_piece || ranges.empty() || !parameter.locations().is_list) return nullptr;
  const LinkAddress from = ranges.front().from.address;
  if (from < position_.symbol->address || after_ftrace_hook(image_, *position_.symbol) < from) return nullptr;
  const Storage first = parameter.storage_in(0);
  if (!is_in_register(first)) return nullptr;
  const auto passed = bind(leaf(Operation::register_at_entry, first.front().expression->number));
  return value_of(computed(parameter.type(), passed)).value_or(nullptr);
}

Result<Expression> SiteFrame::call_frame_address() {
  const Expression rule = image_.call_frames().rule_at(position_.described);
  // A frame that is described in terms of itself would be followed forever.
  if (!rule || uses(rule, Operation::frame_base) || uses(rule, Operation::register_at_entry) ||
      uses(rule, Operation::call_frame_address))
    return fail(ErrorKind::unsupported, "it is on the stack, and no call frame information covers this address");
  return bind(rule);
}

Result<Expression> SiteFrame::frame_base() {
  const LocationView view{position_.described};
  for (std::size_t index = 0; function_ != nullptr && index < function_->function.locations().ranges.size(); ++index) {
    const LiveRange& range = function_->function.locations().ranges[index];
    if (view < range.from || !(view < range.to)) continue;
    const Storage base = function_->function.storage_in(index);
    if (!base.front().expression || uses(base.front().expression, Operation::frame_base)) break;
    return is_in_register(base) ? frame_base_in_register(base.front().expression->number)
                                : bind(base.front().expression);
  }
  return fail(ErrorKind::unsupported, "it is on the stack, and the function has no frame base that can be followed");
}

// Clang names a register as the frame base, and means what it holds in the body of the function. In the prologue, in
// the epilogue and while arguments are pushed, it holds something else. Its usual distance to the CFA stays true.
Result<Expression> SiteFrame::frame_base_in_register(std::uint64_t dwarf_number) {
  const auto distance_at = [&](LinkAddress address) -> std::optional<std::uint64_t> {
    const Expression rule = image_.call_frames().rule_at(address);
    if (!rule) return std::nullopt;
    const auto [base, distance] = split_offset(rule);
    if (base->operation != Operation::read_register || base->number != dwarf_number) return std::nullopt;
    return distance;
  };
  const auto rows = position_.unit->rows_in(position_.unit->ranges_of(position_.real).front());
  const auto at_entry = rows.empty() ? std::nullopt : distance_at(rows.front().address);
  std::map<std::uint64_t, std::size_t> votes;
  for (const Row& row : rows) {
    if (const auto distance = distance_at(row.address); distance && distance != at_entry) ++votes[*distance];
  }
  // A realigned stack pointer is at no fixed distance.
  if (votes.empty()) return general_register(dwarf_number);
  const auto usual = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  const auto is_another_register = [&](const Expression& rule) {
    const Expression base = rule ? split_offset(rule).first : nullptr;
    return base && base->operation == Operation::read_register && base->number != dwarf_number;
  };
  if (dwarf_number == image_.arch->stack_pointer && std::ranges::any_of(rows, [&](const Row& row) {
        return is_another_register(image_.call_frames().rule_at(row.address));
      }))
    return general_register(dwarf_number);
  return plus(TRY(call_frame_address()), -usual->first);
}

bool SiteFrame::keeps_parameters_in_frame() {
  return function_ != nullptr && std::ranges::none_of(function_->variables, [](const Variable& variable) {
           const Locations& locations = variable.locations();
           return locations.is_list || (!locations.ranges.empty() && is_in_register(variable.storage_in(0)));
         });
}

bool SiteFrame::awaits_prologue(const Variable& parameter, const Storage& storage) {
  if (!parameter.is_parameter || parameter.locations().is_list) return false;
  // Where GCC has given up tracking variables, it names the saved register that the prologue moves a parameter to.
  if (is_in_register(storage)) {
    const auto number = static_cast<unsigned>(storage.front().expression->number);
    return (image_.arch->preserved_registers >> number & 1) != 0 && register_at_entry(number).has_value();
  }
  if (storage.front().kind != Piece::Kind::memory) return false;
  if (!position_.is_at_entry() &&
      !(keeps_parameters_in_frame() && position_.address < prologue_end(position_).value_or(LinkAddress{})))
    return false;
  // What the caller pushed lies at the CFA and above it.
  const auto frame = call_frame_address();
  if (!frame) return true;
  const auto [frame_register, frame_offset] = split_offset(*frame);
  const auto [slot_register, slot_offset] = split_offset(storage.front().expression);
  return slot_register->operation != Operation::read_register ||
         frame_register->operation != Operation::read_register || slot_register->number != frame_register->number ||
         slot_offset < frame_offset;
}

}  // namespace probeline
