#include "stack/address_space.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include "base/bits.h"
#include "base/cursor.h"
#include "dwarf/call_frames.h"
#include "image/libelf.h"
#include "image/process.h"

namespace probeline {
namespace {

constexpr int the_thread = 1;
constexpr std::size_t most_frames = 4096;

const Image* image_of(void** user_data) {
  const OpenImage* image = static_cast<CodeRegion*>(*user_data)->open(Download::no);
  return image == nullptr ? nullptr : &*image;
}

int find_elf(Dwfl_Module* /*module*/, void** user_data, const char* /*name*/, Dwarf_Addr /*base*/, char** /*path*/,
             Elf** elf) {
  if (const Image* image = image_of(user_data); image != nullptr && image->layout() != nullptr)
    *elf = elf_in_memory((image->binary ? *image->binary : *image->layout()).whole()).release();
  return -1;
}

/// Opening a debug file unpacks all of it, which only .debug_frame is worth.
int find_debug_info(Dwfl_Module* /*module*/, void** user_data, const char* /*name*/, Dwarf_Addr /*base*/,
                    const char* /*path*/, const char* /*link*/, GElf_Word /*crc*/, char** /*debug_path*/) {
  const Image* image = image_of(user_data);
  if (image == nullptr || !image->debug || image->debug->find_section(".debug_frame") == nullptr) return -1;
  return open(image->debug->path().c_str(), O_RDONLY | O_CLOEXEC);
}

constexpr Dwfl_Callbacks file_callbacks{.find_elf = find_elf, .find_debuginfo = find_debug_info};

/// One run of libdwfl, which ends at the first frame that is in no image.
struct Run {
  const AddressSpace& space;
  bool& has_read;
  std::vector<NativeFrame>& frames;
  std::optional<std::uint64_t> frame_pointer;  ///< It is that of the frame in no image.
};

RuntimeAddress unsigned_address(std::uint64_t address) { return {address & low_mask(host_arch().user_address_bits)}; }

int take_frame(Dwfl_Frame* state, void* argument) {
  Run& run = *static_cast<Run*>(argument);
  run.has_read = false;
  Dwarf_Addr address = 0;
  Dwarf_Word stack_pointer = 0;
  bool is_exact = false;
  if (!dwfl_frame_pc(state, &address, &is_exact)) return -1;
  dwfl_frame_reg(state, host_arch().stack_pointer, &stack_pointer);
  // Only a frame past the limit shows that the stack goes on.
  if (run.frames.size() == most_frames) return DWARF_CB_ABORT;
  run.frames.push_back({unsigned_address(address), stack_pointer, !is_exact});
  if (Dwarf_Word frame = 0; run.space.region_at(run.frames.back().address) == nullptr) {
    if (dwfl_frame_reg(state, host_arch().frame_pointer, &frame) == 0) run.frame_pointer = frame;
    return DWARF_CB_ABORT;
  }
  return DWARF_CB_OK;
}

}  // namespace

struct UnwinderCallbacks {
  static pid_t next_thread(Dwfl* /*unwinder*/, void* space, void** thread) {
    return std::exchange(*thread, space) == nullptr ? the_thread : 0;
  }

  static bool read_word(Dwfl* /*unwinder*/, Dwarf_Addr address, Dwarf_Word* word, void* argument) {
    auto& space = *static_cast<AddressSpace*>(argument);
    Cursor cursor(space.snapshot_->memory.all(), address - space.snapshot_->start.value);
    *word = cursor.u64();
    space.has_read_ = true;
    space.has_left_snapshot_ |= cursor.failed();
    return !cursor.failed();
  }

  static bool set_registers(Dwfl_Thread* thread, void* space) {
    const Snapshot& snapshot = *static_cast<AddressSpace*>(space)->snapshot_;
    const Arch& arch = host_arch();
    for (unsigned number = 0; number < arch.saved_registers.size(); ++number) {
      const Dwarf_Word value = snapshot.registers[arch.saved_registers[number] / 8];
      if (snapshot.has_all_registers || number == arch.stack_pointer)
        dwfl_thread_state_registers(thread, static_cast<int>(number), 1, &value);
    }
    if (const Dwarf_Word value = snapshot.instruction_pointer(); arch.instruction_pointer)
      dwfl_thread_state_registers(thread, static_cast<int>(*arch.instruction_pointer), 1, &value);
    dwfl_thread_state_register_pc(thread, snapshot.instruction_pointer());
    return true;
  }

  static constexpr Dwfl_Thread_Callbacks all{
      .next_thread = next_thread, .memory_read = read_word, .set_initial_registers = set_registers};
};

AddressSpace::AddressSpace(std::vector<CodeRegion> regions)
    : regions_(std::move(regions)), unwinder_(dwfl_begin(&file_callbacks)) {
  for (CodeRegion& region : regions_) {
    void** user_data = nullptr;
    dwfl_module_info(dwfl_report_module(unwinder_, region.path.c_str(), region.start.value, region.end.value),
                     &user_data, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
    if (user_data != nullptr) *user_data = &region;
  }
  dwfl_report_end(unwinder_, nullptr, nullptr);
  dwfl_attach_state(unwinder_, nullptr, the_thread, &UnwinderCallbacks::all, this);
}

AddressSpace::~AddressSpace() { dwfl_end(unwinder_); }

const CodeRegion* AddressSpace::region_at(RuntimeAddress address) const {
  const auto found = std::ranges::find_if(
      regions_, [&](const CodeRegion& region) { return region.start <= address && address < region.end; });
  return found == regions_.end() ? nullptr : &*found;
}

bool AddressSpace::is_in_data(RuntimeAddress address) const {
  const CodeRegion* region = region_at(address);
  const OpenImage* image = region == nullptr ? nullptr : region->open(Download::no);
  const ElfFile* file = image == nullptr ? nullptr : image->layout();
  if (file == nullptr || file->sections().empty()) return false;
  const Section* section = file->section_at({address.value - region->bias});
  return section == nullptr || !section->is_code();
}

bool AddressSpace::has_caller(const NativeFrame& frame) const {
  const CodeRegion* region = region_at(frame.instruction());
  OpenImage* image = region == nullptr ? nullptr : region->open(Download::no);
  return image != nullptr && image->call_frames().has_caller({frame.instruction().value - region->bias});
}

// libdwfl follows frame pointers too, but on arm64 it gives the first such frame twice and loses its caller's.
int AddressSpace::walk(Snapshot snapshot, std::vector<NativeFrame>& frames) {
  const Arch& arch = host_arch();
  snapshot_ = &snapshot;
  for (std::size_t first = 0;; first = frames.size()) {
    Run run{*this, has_read_, frames};
    const int result = dwfl_getthread_frames(unwinder_, the_thread, take_frame, &run);
    if (first != 0 && first < frames.size())
      frames[first] = {frames[first].address + 1, frames[first].stack_pointer, true};
    // libdwfl also takes a rule that needs an unknown register for the end of the stack. Then it has read nothing.
    if (result == 0 && !frames.empty() && !has_read_ && has_caller(frames.back())) return -1;
    if (result <= 0 || frames.size() >= most_frames) return result;
    if (run.frame_pointer.value_or(0) < frames.back().stack_pointer) return -1;
    Cursor record(snapshot.memory.all(), *run.frame_pointer - snapshot.start.value);
    snapshot.registers[arch.saved_registers[arch.frame_pointer] / 8] = record.u64();
    snapshot.registers[arch.saved_instruction_pointer / 8] = unsigned_address(record.u64()).value - 1;  // In the call.
    snapshot.registers[arch.saved_registers[arch.stack_pointer] / 8] = *run.frame_pointer + 16;
    snapshot.has_all_registers = true;
    has_left_snapshot_ |= record.failed();
    if (record.failed()) return -1;
  }
}

Unwound AddressSpace::unwind(const Snapshot& snapshot, int pid) {
  has_left_snapshot_ = false;
  Unwound unwound;
  const int result = walk(snapshot, unwound.frames);
  if (unwound.frames.empty()) unwound.frames.push_back({{snapshot.instruction_pointer()}, snapshot.stack_pointer()});
  unwound.end = unwound.frames.back().stack_pointer;
  // A return probe puts the start of a page of the kernel's in place of the return address. But a frame that was
  // unwound wrongly can give such a number too, 0 above all.
  const auto starts_strange_page = [&](const NativeFrame& frame) {
    return region_at(frame.address) == nullptr && frame.address.value % 4096 == 0;
  };
  const auto bad = std::find_if(unwound.frames.begin() + 1, unwound.frames.end(), [&](const NativeFrame& frame) {
    return starts_strange_page(frame) || is_in_data(frame.address - 1);
  });
  if (bad != unwound.frames.end()) {
    const bool is_trampoline = starts_strange_page(*bad) && is_uprobe_trampoline(pid, bad->address);
    unwound.problem = is_trampoline ? "a return probe hides the caller" : "nothing says how to unwind the last frame";
    unwound.end = is_trampoline ? bad->stack_pointer : bad[-1].stack_pointer;
    unwound.frames.erase(bad, unwound.frames.end());
  } else if (result > 0) {
    unwound.problem = fmt::format("the stack has over {} frames", most_frames);
  } else if (has_left_snapshot_ && snapshot.is_cut_short) {
    unwound.problem =
        fmt::format("the next frame is outside the {} KiB of stack that were copied", snapshot.memory.size() / 1024);
  } else if (result < 0 || has_left_snapshot_ || region_at(unwound.frames.back().address) == nullptr) {
    unwound.problem = "nothing says how to unwind the last frame";
  }
  return unwound;
}

}  // namespace probeline
