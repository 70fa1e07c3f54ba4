#include "record/images.h"

#include "base/report.h"
#include "resolve/frames.h"

namespace probeline {

Result<void> RecordedImages::take(const RecordedStart& start) {
  had_source_ = start.had_source;
  Kernel& kernel = workspace_.kernel();
  const std::string& given = workspace_.options().vmlinux;
  if (const std::string id = given.empty() ? start.kernel_build_id : TRY(kernel.build_id());
      id != start.kernel_build_id)
    return fail(ErrorKind::other_build,
                "{} is not the kernel that was recorded: its build-id is {}, and that of {} is {}.", given,
                id.empty() ? "missing" : id, start.release, start.kernel_build_id);
  // Both become parts of paths.
  const bool is_usable = !contains(start.release, "/") && start.kernel_build_id.size() > 2 &&
                         std::ranges::all_of(start.kernel_build_id, is_hex_digit);
  kernel.stand_in_for(is_usable ? start.release : "", is_usable ? start.kernel_build_id : "");
  return {};
}

void RecordedImages::take(const RecordedImage& recorded) {
  using Kind = Target::Kind;
  Found& found = images_.emplace_back(Found{recorded});
  const bool is_module = recorded.kind == Image::Kind::module;
  if (recorded.build_id.size() < 4 || !std::ranges::all_of(recorded.build_id, is_hex_digit) ||
      (is_module && !is_identifier(recorded.name)))
    return;
  if (is_module) workspace_.kernel().expect_module(recorded.name, recorded.build_id);
  const auto image = workspace_.open(recorded.kind == Image::Kind::kernel
                                         ? Target()
                                         : Target{is_module ? Kind::module : Kind::program, recorded.name});
  const auto debug = !image ? fail(image.error())
                     : (*image)->build_id == recorded.build_id
                         ? (*image)->dwarf()
                         : fail(ErrorKind::other_build, "The one here has the build-id {}, not {}.", (*image)->build_id,
                                recorded.build_id);
  if (debug && (*image)->binary) found.image = *image;
  if (!debug && !recorded.had_lines)
    note(workspace_.options(), "What is in {} is shown as the host saw it, without source lines. {}", recorded.name,
         debug.error());
}

void RecordedImages::take(const RecordedAddress& recorded) {
  if (const auto found = find(recorded.place)) workspace_.pin(recorded.address, *found->image, found->address);
}

std::optional<ImageAddress> RecordedImages::find(const RecordedPlace& place) const {
  OpenImage* image = place.image < images_.size() ? images_[place.image].image : nullptr;
  if (image == nullptr) return std::nullopt;
  if (place.symbol.empty())
    return ImageAddress{image, image->symbols().address_of("_stext").value_or(LinkAddress()) +
                                   (place.address - images_[place.image].recorded.text_start)};
  const std::vector<const Symbol*> symbols = image->symbols().named(place.symbol);
  for (const Symbol* symbol : symbols) {
    if (symbols.size() == 1 || symbol->address + place.offset == place.address)
      return ImageAddress{image, symbol->address + place.offset};
  }
  return std::nullopt;
}

bool RecordedImages::knows_more_of(const RecordedPlace& place) const {
  return find(place) && (!images_[place.image].recorded.had_lines || (!had_source_ && has_source()));
}

void RecordedImages::add_lines(std::vector<StackFrame>& stack) const {
  for (const StackFrame& recorded : std::exchange(stack, {})) {
    // The symbol's start is found by any address in it, and a probe's own is a little past the probe.
    const std::uint64_t back = recorded.is_return_address ? 1 : 0;
    const auto placed = recorded.size != 0 ? workspace_.from_pinned(recorded.address - back) : std::nullopt;
    // kallsyms also has the labels inside assembly functions.
    const auto symbols = placed ? placed->image->symbols().nearest(placed->address) : std::span<const Symbol>();
    const Symbol* symbol = symbols.empty() ? nullptr : &symbols.front();
    const bool is_same = symbol != nullptr && symbol->kallsyms_size >= recorded.offset;
    const auto position = is_same ? placed->image->locate(symbol->address + recorded.offset - back) : fail(Error());
    if (!position || !position->unit) {
      stack.push_back(recorded);
      continue;
    }
    for (const Frame& frame : frames_of(*position))
      stack.push_back({recorded.kind, frame, recorded.address, recorded.image});
  }
}

}  // namespace probeline
