#include "trace/hit_stacks.h"

#include <elf.h>
#include <unistd.h>

#include "kernel_log/log_text.h"
#include "resolve/frames.h"
#include "session/anchors.h"
#include "stack/kernel_stack.h"

namespace probeline {
namespace {

constexpr std::size_t most_known_processes = 1024;

class HitCollector : public StackCollector {
 public:
  explicit HitCollector(Hit& hit) : hit_(hit) {}
  void frame(const StackFrame& frame) override { hit_.stack.push_back(frame); }
  void gap(std::string_view why) override { hit_.stack_problem = why; }

 private:
  Hit& hit_;
};

std::uint64_t page_start(std::uint64_t address) { return address & -static_cast<std::uint64_t>(getpagesize()); }

}  // namespace

Result<HitStacks> HitStacks::open(Workspace& workspace, const StackFeatures& features, int pid) {
  HitStacks stacks(workspace, features, TRY(MappingLog::open()));
  if (pid != 0) stacks.known(pid);
  return stacks;
}

HitStacks::Known& HitStacks::known(int pid) {
  const auto [entry, is_new] = processes_.try_emplace(pid);
  if (!is_new) return entry->second;
  // It was there before the trace. What it has mapped now is right, unless it has become another program.
  std::vector<CodeRegion> regions = code_regions_of(workspace_, pid).value_or(std::vector<CodeRegion>());
  if (!log_.has_later_exec(pid)) entry->second.regions = std::move(regions);
  return entry->second;
}

void HitStacks::catch_up(std::uint64_t time_ns) {
  using Kind = MappingChange::Kind;
  for (MappingChange& change : log_.take_until(time_ns)) {
    if (change.kind == Kind::lost) processes_.clear();
    if (change.kind == Kind::exec) processes_[change.pid] = {};
    if (change.kind == Kind::fork)
      processes_[change.pid] = {known(change.parent).regions, known(change.parent).unopened};
    const auto process = processes_.find(change.pid);
    if (process == processes_.end()) continue;
    process->second.has_exited |= change.kind == Kind::exit;
    if (change.kind == Kind::map &&
        (!change.build_id.empty() || change.path == "[vdso]" || is_regular_file(change.path)))
      process->second.unopened.push_back(std::move(change));
  }
  if (processes_.size() > most_known_processes)
    std::erase_if(processes_, [](const auto& entry) { return entry.second.has_exited; });
}

// The kernel reports the mapping of an image's code. Where the whole image lies follows from its program headers.
CodeRegion HitStacks::region_of(const MappingChange& change, const std::vector<Mapping>& alive) {
  // Every process has the same vdso, and ours is sure to be there still.
  const bool is_vdso = change.path == "[vdso]";
  const int pid = is_vdso ? getpid() : change.pid;
  Mapping mapping{{change.path, change.build_id, change.start, change.end}, 0, {}, change.path};
  const std::vector<Mapping>* mapped = is_vdso ? workspace_.mappings(pid).value_or(&alive) : &alive;
  for (const Mapping& one : *mapped) {
    if (is_vdso ? one.image.path == change.path : !change.build_id.empty() && one.image.build_id == change.build_id)
      mapping = one;
  }
  CodeRegion region{change.start, change.end, 0, mapping.image.path, opener_of(workspace_, pid, mapping), change.end};
  const OpenImage* image = region.open(Download::no);
  const ElfFile* file = image == nullptr ? nullptr : image->binary ? image->binary.get() : image->layout();
  if (file == nullptr) return region;
  std::vector<Segment> loads = file->segments();
  std::erase_if(loads, [](const Segment& segment) { return segment.type != PT_LOAD; });
  const auto code = std::ranges::find_if(loads, [&](const Segment& segment) {
    return (segment.flags & PF_X) != 0 && (!image->binary || page_start(segment.offset.value) == change.offset.value);
  });
  if (code == loads.end()) return {change.start, change.end, 0, change.path, [](Download) { return nullptr; }};
  region.bias = change.start.value - page_start(code->address.value);
  region.start = {region.bias + page_start(loads.front().address.value)};
  // The loader may map the whole image as code first, and unmap the holes later, which is not reported.
  region.end = std::min(change.end, RuntimeAddress{region.bias + code->address.value + code->file_size});
  region.image_end =
      std::max(change.end, RuntimeAddress{region.bias + loads.back().address.value + loads.back().file_size});
  return region;
}

UserProcess& HitStacks::process(int pid) {
  Known& entry = known(pid);
  const auto alive =
      entry.unopened.empty() ? std::vector<Mapping>() : read_mappings(pid).value_or(std::vector<Mapping>());
  for (const MappingChange& change : std::exchange(entry.unopened, {})) {
    const CodeRegion region = region_of(change, alive);
    std::erase_if(entry.regions,
                  [&](const CodeRegion& old) { return old.start < change.end && change.start < old.end; });
    entry.regions.push_back(region);
    entry.process = nullptr;
  }
  if (!entry.process) entry.process = std::make_shared<UserProcess>(pid, entry.regions);
  return *entry.process;
}

const HitStacks::KernelFrames& HitStacks::kernel_frames_at(RuntimeAddress address, bool is_return_address) {
  const auto [cached, is_new] = kernel_frames_.try_emplace({address, is_return_address});
  KernelFrames& found = cached->second;
  const auto placed = is_new ? workspace_.from_runtime(address - (is_return_address ? 1 : 0)) : fail(Error());
  if (!placed) return found;
  found.frames.front().image = image_label(*placed->image);
  if (const auto position = placed->image->locate(placed->address)) {
    found.frames = kernel_frames(*placed->image, *position, frames_of(*position), is_return_address);
    found.is_exception_entry = is_exception_entry(position->symbol_name);
  }
  return found;
}

void HitStacks::collect_kernel(std::vector<RuntimeAddress> addresses, const std::optional<StackTop>& top,
                               const OpenImage& image, const ResolvedSite* site, StackCollector& collector) {
  if (addresses.empty()) return;
  const auto collect = [&](std::vector<StackFrame> frames, RuntimeAddress address) {
    for (StackFrame& frame : frames) {
      frame.address = address;
      collector.frame(frame);
    }
  };
  if (site != nullptr) {
    // A hit in the kernel itself shows how far KASLR moved it, which spares reading kallsyms.
    if (image.kind == Image::Kind::kernel && !image.has_made_up_addresses)
      workspace_.set_kernel_slide(page_start(addresses.front().value - site->address().value));
    collect(kernel_frames(image, site->position, frames_from(site->position, site->scope, site->source), false),
            addresses.front());
  }
  const bool was_unwound = addresses.size() > 1;
  if (top && !skipped_callers_.restore(addresses, addresses.front() - host_arch().kernel.probe_overshoot, *top))
    collector.gap("the direct caller of the probed function cannot be read, as under a return probe");
  bool was_interrupted = site != nullptr && is_exception_entry(site->position.symbol_name);
  for (const RuntimeAddress address : std::span(addresses).subspan(site != nullptr ? 1 : 0)) {
    const KernelFrames& found = kernel_frames_at(address, !was_interrupted);
    collect(found.frames, address);
    if (was_interrupted && skipped_callers_.is_skipped_at(address))
      collector.gap("the kernel's unwinder skips the direct caller of the interrupted function");
    was_interrupted = found.is_exception_entry;
  }
  if (!was_unwound && site != nullptr) collector.gap("the kernel cannot unwind its stack from this instruction");
}

void HitStacks::fill(Hit& hit, const StackRecord& layout, Bytes record, const OpenImage& image,
                     const ResolvedSite* site) {
  HitCollector collector(hit);
  catch_up(hit.task.time_ns);
  collect_kernel(layout.kernel_addresses(record), layout.kernel_top(record), image, site, collector);
  if (const auto snapshot = layout.user_snapshot(record))
    collect_user_frames(process(hit.task.pid), *snapshot, features_, collector);
}

}  // namespace probeline
