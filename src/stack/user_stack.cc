#include "stack/user_stack.h"

#include "base/cursor.h"
#include "probeline/label.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

struct FoundLabel {
  std::uint64_t address;
  LabelRecord record;
};

/// A label lies in the frame of the function that pushed it, so its address is its place among the calls.
std::vector<FoundLabel> find_labels(const Snapshot& snapshot) {
  std::vector<FoundLabel> labels;
  for (Cursor cursor(snapshot.memory.all(), -snapshot.start.value % 8); cursor.remaining() >= sizeof(LabelRecord);) {
    const std::uint64_t address = snapshot.start.value + cursor.offset();
    Cursor record = cursor;
    if (cursor.u64() == (LabelRecord::key ^ address)) labels.push_back({address, record.read<LabelRecord>()});
  }
  return labels;
}

void sort_innermost_first(std::span<FoundLabel> labels) {
  std::ranges::sort(labels, std::greater(), [](const FoundLabel& label) { return label.record.depth; });
}

/// It prefers the image's file, since the process may be gone by now.
std::string static_text(UserProcess& process, const char* pointer) {
  const RuntimeAddress address{reinterpret_cast<std::uintptr_t>(pointer)};
  for (const CodeRegion& region : process.space.regions()) {
    const OpenImage* image =
        region.start <= address && address < region.image_end ? region.open(Download::no) : nullptr;
    const LinkAddress linked{address.value - region.bias};
    const Section* section = image != nullptr && image->binary ? image->binary->section_at(linked) : nullptr;
    if (section != nullptr && section->name.starts_with(".rodata"))
      return std::string(Cursor(image->bytes_at(linked)).text());
  }
  std::array<std::uint8_t, 256> bytes{};
  read_process_memory(process.reader, address, std::span(bytes).first(bytes.size() - 1));
  return std::string(Cursor(bytes).text());
}

StackFrame label_frame(UserProcess& process, const LabelRecord& record, const StackFeatures& features) {
  StackFrame frame{.kind = StackFrame::Kind::label,
                   .frame = {.function = static_text(process, record.text), .line = record.line},
                   .category = static_text(process, record.category)};
  if (!features.privacy || record.is_public == 1)
    frame.dynamic.assign(record.dynamic, std::min<std::size_t>(record.dynamic_size, LabelRecord::capacity));
  return frame;
}

std::vector<StackFrame> code_frames(UserProcess& process, const NativeFrame& native) {
  const RuntimeAddress address = native.instruction();
  const CodeRegion* region = process.space.region_at(address);
  if (region == nullptr) {
    const std::string name = process.jit.name_at(address);
    return {{name.empty() ? StackFrame::Kind::native : StackFrame::Kind::jit, {name}, native.address}};
  }
  std::vector<Frame> frames(1);
  if (OpenImage* image = region->open(Download::yes))
    frames = image->locate({address.value - region->bias}).map(frames_of).value_or(frames);
  std::vector<StackFrame> named;
  for (Frame& frame : frames)
    named.push_back({StackFrame::Kind::native, std::move(frame), native.address, region->path});
  return named;
}

/// Puts each label just inside the function that pushed it, which may be an inlined one.
void insert_labels(UserProcess& process, std::span<FoundLabel> labels, const StackFeatures& features,
                   std::vector<StackFrame>& frames) {
  sort_innermost_first(labels);
  std::size_t first = 0;
  for (const FoundLabel& label : labels) {
    const std::string function = static_text(process, label.record.function);
    while (first + 1 < frames.size() && search_key(frames[first].frame.function) != search_key(function)) ++first;
    StackFrame frame = label_frame(process, label.record, features);
    frames.insert(frames.begin() + static_cast<std::ptrdiff_t>(first++), std::move(frame));
  }
}

}  // namespace

void collect_user_frames(UserProcess& process, const Snapshot& snapshot, const StackFeatures& features,
                         StackCollector& collector, std::uint64_t floor) {
  Unwound unwound = process.space.unwind(snapshot, process.reader);
  // After code without call frame information, whatever the frame pointer leads to is taken for callers.
  const auto is_code = [&](const NativeFrame& frame) {
    return process.space.region_at(frame.address) != nullptr || !process.jit.name_at(frame.address - 1).empty();
  };
  for (; unwound.frames.size() > 1 && !is_code(unwound.frames.back()); unwound.frames.pop_back())
    unwound.end = unwound.frames.end()[-2].stack_pointer;
  std::vector<FoundLabel> labels = features.labels ? find_labels(snapshot) : std::vector<FoundLabel>();
  auto unplaced = labels.begin();
  for (std::size_t index = 0; index < unwound.frames.size(); ++index) {
    const NativeFrame& native = unwound.frames[index];
    const std::uint64_t top = index + 1 < unwound.frames.size() ? unwound.frames[index + 1].stack_pointer : unwound.end;
    if (floor != 0 && top <= floor) continue;
    std::vector<StackFrame> frames = code_frames(process, native);
    const auto own = unplaced;
    unplaced = std::find_if(own, labels.end(), [&](const FoundLabel& label) { return label.address >= top; });
    insert_labels(process, {own, unplaced}, features, frames);
    for (const StackFrame& frame : frames) {
      if (frame.kind == StackFrame::Kind::native ? features.native
                                                 : frame.kind != StackFrame::Kind::jit || features.jit)
        collector.frame(frame);
    }
  }
  if (unwound.problem.empty()) return;
  collector.gap(unwound.problem);
  sort_innermost_first({unplaced, labels.end()});
  for (; unplaced != labels.end(); ++unplaced) collector.frame(label_frame(process, unplaced->record, features));
}

}  // namespace probeline
