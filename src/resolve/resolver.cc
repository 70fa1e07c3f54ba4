#include "resolve/resolver.h"

#include "base/report.h"
#include "dwarf/call_frames.h"
#include "dwarf/variables.h"
#include "image/demangle.h"

namespace probeline {

Resolver::Resolver(Image image, const Options& options, Resolver* kernel)
    : image_(std::move(image)), options_(options), kernel_(kernel), sources_(image_, options) {}

Resolver::~Resolver() = default;

Result<DebugInfo*> Resolver::debug() {
  if (!debug_) debug_ = DebugInfo::open(image_, options_);
  if (!*debug_) return fail(debug_->error());
  return (*debug_)->get();
}

Result<VariableReader*> Resolver::variables() {
  if (!variables_) variables_ = std::make_unique<VariableReader>(TRY(debug())->file());
  return variables_.get();
}

CallFrames& Resolver::call_frames() {
  if (!call_frames_)
    call_frames_ = std::make_unique<CallFrames>(image_, [this](const Error& problem) { warn_once(problem); });
  return *call_frames_;
}

const RefusalCheck& Resolver::refusals() {
  if (refusals_) return *refusals_;
  refusals_.emplace(image_, kernel_ == nullptr ? nullptr : &kernel_->refusals());
  if (const FlatArray<char>& unread = refusals_->tables().unread; !unread.empty())
    warn(options_,
         "Warning: {} has tables of an unknown layout:{}. The kernel may refuse probes that are offered, and paths "
         "through the code that they patch are unknown.",
         image_.name, std::string_view(unread.begin(), unread.end()));
  return *refusals_;
}

std::string Resolver::shown_name(const Symbol& symbol) const {
  const std::string_view name = symbols().name(symbol);
  const bool demangles = image_.is_in_kernel() ? options_.demangle_kernel : options_.demangle;
  // A piece keeps its mangled name, which alone tells it from its function.
  if (demangles && is_mangled(name) && !is_piece_symbol(name)) return demangle(name);
  return std::string(name.substr(0, name.find("@@")));
}

std::optional<Position> Resolver::locate_in(Unit::Shared unit, LinkAddress address) const {
  const Symbol* symbol = symbols().function_at(address);
  if (symbol == nullptr) return std::nullopt;
  Position position{address, symbol, shown_name(*symbol), is_piece_symbol(symbols().name(*symbol)), std::move(unit)};
  find_real_function(position);
  // The bytes before a function would go by the last row of its neighbour.
  if (position.real == none && is_padding_symbol(position.symbol_name)) position.unit = nullptr;
  // A function that GCC folded into another has rows and no ranges. Its two NOPs would go by the row of its neighbour.
  if (const std::size_t padding =
          position.real == none ? image_.arch->entry_padding(image_.bytes_at(symbol->address)) : 0;
      padding >= 8)
    position.described = std::max(address, symbol->address + padding);
  // A marker such as `__sched_text_end` has no size, and seems to hold whatever follows it.
  const bool is_compiled = position.real != none && position.unit->function_of(position.real).declaration.line != 0;
  if (is_compiled && !symbol->has_stated_size) return std::nullopt;
  return position;
}

std::optional<std::uint64_t> Resolver::unit_offset_for(LinkAddress address) {
  const auto dwarf = debug();
  const Symbol* symbol = symbols().function_at(address);
  if (!dwarf || symbol == nullptr) return std::nullopt;
  const std::size_t padding =
      image_.binary ? image_.arch->entry_padding(image_.bytes_at(symbol->address)) : longest_entry_padding / 2;
  const LinkAddress past_padding = symbol->address + padding;
  return (*dwarf)->unit_offset_at(address < past_padding && symbol->holds(past_padding) ? past_padding : address);
}

Result<Position> Resolver::locate(LinkAddress address) {
  Unit::Shared unit;
  if (const auto offset = unit_offset_for(address)) unit = TRY(TRY(debug())->unit(*offset));
  if (auto position = locate_in(std::move(unit), address)) return std::move(*position);
  return no_function_at(address);
}

Failure Resolver::no_function_at(LinkAddress address) const {
  return fail(ENOENT, "No function of {} holds the address {:#x}.", image_.name, address.value);
}

void Resolver::warn_once(const Error& problem) {
  if (warnings_.insert(problem.message).second) warn(options_, "{}", problem);
}

}  // namespace probeline
