#include "resolve/open_image.h"

#include "base/report.h"
#include "btf/parameters.h"
#include "dwarf/call_frames.h"
#include "dwarf/variables.h"
#include "image/demangle.h"

namespace probeline {

OpenImage::OpenImage(Image image, const Options& options, OpenImage* kernel)
    : Image(std::move(image)), options_(options), kernel_(kernel), sources_(*this, options) {}

OpenImage::~OpenImage() = default;

Result<DebugInfo*> OpenImage::dwarf() {
  if (!dwarf_) dwarf_ = DebugInfo::open(*this, options_);
  if (!*dwarf_) return fail(dwarf_->error());
  return (*dwarf_)->get();
}

Result<VariableReader*> OpenImage::variables() {
  if (!variables_) variables_ = std::make_unique<VariableReader>(TRY(dwarf())->file());
  return variables_.get();
}

Result<BtfParameters*> OpenImage::btf() {
  if (kind != Kind::kernel && kernel_ == nullptr) return fail(ErrorKind::no_data, "{} has no BTF.", name);
  if (!btf_) btf_ = BtfParameters::open(*this, kernel_ == nullptr ? nullptr : TRY(kernel_->btf()));
  if (!*btf_) return fail(btf_->error());
  return (*btf_)->get();
}

Result<const Locals*> OpenImage::locals(const Position& position, std::uint32_t scope) {
  if (scope != none) return TRY(variables())->locals(*position.unit, scope);
  if (debug) return fail(ErrorKind::no_data, "The debug information describes no function here.");
  const auto reader = btf();
  if (!reader) return fail(reader.error().kind == ErrorKind::no_data ? no_debug : combine({no_debug, reader.error()}));
  auto found = (*reader)->of(*position.symbol);
  if (found) return found;
  return fail(ErrorKind::no_data, "BTF does not tell the parameters of {}: {}. {}", position.symbol_name, found.error(),
              no_debug);
}

CallFrames& OpenImage::call_frames() {
  if (!call_frames_)
    call_frames_ = std::make_unique<CallFrames>(*this, [this](const Error& problem) { warn_once(problem); });
  return *call_frames_;
}

const RefusalCheck& OpenImage::refusals() {
  if (refusals_) return *refusals_;
  refusals_.emplace(*this, kernel_ == nullptr ? nullptr : &kernel_->refusals());
  if (const FlatArray<char>& unread = refusals_->tables().unread; !unread.empty())
    warn(options_,
         "Warning: {} has tables of an unknown layout:{}. The kernel may refuse probes that are offered, and paths "
         "through the code that they patch are unknown.",
         name, std::string_view(unread.begin(), unread.end()));
  return *refusals_;
}

std::string OpenImage::shown_name(const Symbol& symbol) const {
  const std::string_view linked = symbols().name(symbol);
  const bool demangles = is_in_kernel() ? options_.demangle_kernel : options_.demangle;
  // A piece keeps its mangled name, which alone tells it from its function.
  if (demangles && is_mangled(linked) && !is_piece_symbol(linked)) return demangle(linked);
  return std::string(linked.substr(0, linked.find("@@")));
}

std::optional<Position> OpenImage::locate_in(Unit::Shared unit, LinkAddress address) const {
  const Symbol* symbol = symbols().function_at(address);
  if (symbol == nullptr) return std::nullopt;
  Position position{address, symbol, shown_name(*symbol), is_piece_symbol(symbols().name(*symbol)), std::move(unit)};
  find_real_function(position);
  // The bytes before a function would go by the last row of its neighbour.
  if (position.real == none && is_padding_symbol(position.symbol_name)) position.unit = nullptr;
  // A function that GCC folded into another has rows and no ranges. Its two NOPs would go by the row of its neighbour.
  if (const std::size_t padding =
          position.unit && position.real == none ? arch->entry_padding(bytes_at(symbol->address)) : 0;
      padding >= 8)
    position.described = std::max(address, symbol->address + padding);
  // A marker such as `__sched_text_end` has no size, and seems to hold whatever follows it.
  const bool is_compiled = position.real != none && position.unit->function_of(position.real).declaration.line != 0;
  if (is_compiled && !symbol->has_stated_size) return std::nullopt;
  return position;
}

std::optional<std::uint64_t> OpenImage::unit_offset_for(LinkAddress address) {
  const auto info = dwarf();
  const Symbol* symbol = symbols().function_at(address);
  if (!info || symbol == nullptr) return std::nullopt;
  // Looking at the instructions would read in a page for each function.
  if (address - symbol->address >= longest_entry_padding) return (*info)->unit_offset_at(address);
  const std::size_t padding = binary ? arch->entry_padding(bytes_at(symbol->address)) : longest_entry_padding / 2;
  const LinkAddress past_padding = symbol->address + padding;
  return (*info)->unit_offset_at(address < past_padding && symbol->holds(past_padding) ? past_padding : address);
}

Result<Position> OpenImage::locate(LinkAddress address) {
  Unit::Shared unit;
  if (const auto offset = unit_offset_for(address)) unit = TRY(TRY(dwarf())->unit(*offset));
  if (auto position = locate_in(std::move(unit), address)) return std::move(*position);
  return no_function_at(address);
}

Failure OpenImage::no_function_at(LinkAddress address) const {
  return fail(ErrorKind::not_found, "No function of {} holds the address {:#x}.", name, address.value);
}

void OpenImage::warn_once(const Error& problem) {
  if (warnings_.insert(problem.message).second) warn(options_, "{}", problem);
}

}  // namespace probeline
