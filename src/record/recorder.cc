#include "record/recorder.h"

#include "base/report.h"

namespace probeline {

Result<std::unique_ptr<Recorder>> Recorder::open(Workspace& workspace, const TraceScope& scope) {
  if (scope.record_to.empty()) return nullptr;
  const RecordedStart start{scope.description, workspace.kernel().release(), workspace.kernel().build_id().value_or(""),
                            workspace.kernel().has_source()};
  return std::make_unique<Recorder>(workspace, TRY(RecordingFile::create(scope.record_to, start)), scope.record_size);
}

void Recorder::add(const AnyRecord& record) {
  if (file_->failure()) return;
  file_->add(record);
  // The last record counts what was dropped, so nothing may be after it. It has to find room all the same.
  constexpr std::uint64_t room_for_summary = 1024;
  if (most_bytes_ != 0 && !std::holds_alternative<TraceSummary>(record))
    file_->keep_within(most_bytes_ - std::min(most_bytes_ / 2, room_for_summary));
  if (file_->failure())
    warn(workspace_.options(), "{} The recording ends here, and the trace goes on.", *file_->failure());
}

RecordedPlace Recorder::place_of(const Image& image, LinkAddress address) {
  const auto [number, is_new] = images_.try_emplace(&image, count_of(images_));
  const Symbols& symbols = image.symbols();
  if (is_new)
    add(RecordedImage{image.kind, image.is_in_kernel() ? image.name : image.installed_path, image.build_id,
                      symbols.address_of("_stext").value_or(LinkAddress()), image.debug != nullptr});
  const Symbol* symbol =
      image.kind == Image::Kind::module || image.has_made_up_addresses ? symbols.function_at(address) : nullptr;
  if (symbol == nullptr) return {number->second, address};
  return {number->second, address, std::string(symbols.name(*symbol)), address - symbol->address};
}

void Recorder::note_address(RuntimeAddress address) {
  const auto placed = addresses_.insert(address).second ? workspace_.from_runtime(address) : fail(Error());
  if (placed) add(RecordedAddress{address, place_of(*placed->image, placed->address)});
}

void Recorder::note_stack(const std::vector<StackFrame>& stack) {
  for (const StackFrame& frame : stack) {
    if (frame.size != 0) note_address(frame.address - (frame.is_return_address ? 1 : 0));
  }
}

void Recorder::finish(TraceSummary& summary) {
  TraceSummary recorded = summary;
  if (const std::uint64_t dropped = file_->dropped_results(); dropped != 0) {
    recorded.losses.push_back({"the recording has kept only the newest", dropped});
    recorded.lost += dropped;
    recorded.hits -= std::min(recorded.hits, dropped);
  }
  add(recorded);
  summary.recording_error = file_->failure();
}

}  // namespace probeline
