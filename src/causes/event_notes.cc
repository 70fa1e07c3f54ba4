#include "causes/event_notes.h"

#include "base/cursor.h"
#include "base/text.h"
#include "resolve/frames.h"
#include "statements/executions.h"

namespace probeline {
namespace {

constexpr std::size_t most_notes = 1024;
constexpr std::size_t deepest_stack = 64;
/// The ids of a task are copied for this many PID namespaces, two words each.
constexpr std::uint32_t most_levels = 4;

struct NoteHeader {
  RecordHeader record;
  std::array<std::uint64_t, deepest_stack> stack;
};

bool is_of_tracing(std::string_view symbol) {
  return symbol.starts_with("bpf_trace_run") || symbol.starts_with("__bpf_trace_") ||
         symbol.starts_with("__traceiter_") || symbol.starts_with("bpf_prog_");
}

/// Adds each way in which tail calls lead from one function to another, with its jumps innermost first. It returns
/// false if there may be other ways.
bool find_tail_calls(OpenImage& image, LinkAddress from, const Symbol& to, const std::vector<ImageAddress>& jumps,
                     std::vector<std::vector<ImageAddress>>& ways) {
  constexpr std::size_t most_jumps = 4;
  const auto position = image.locate(from);
  if (position && position->symbol == &to) ways.push_back(jumps);
  if (!position || position->symbol == &to || jumps.size() == most_jumps) return position && position->symbol == &to;
  return std::ranges::all_of(flow_graph_of(image, *position).instructions, [&](const Instruction& jump) {
    if (!jump.is_tail_call) return true;
    std::vector<ImageAddress> longer{{&image, jump.address}};
    std::ranges::copy(jumps, std::back_inserter(longer));
    return !jump.callee.empty() && jump.decoded.target &&
           find_tail_calls(image, *jump.decoded.target, to, longer, ways);
  });
}

/// A function that ends with a jump leaves no frame, and the one that matters often does.
std::vector<ImageAddress> tail_calls_between(const ImageAddress& inner, const ImageAddress& outer) {
  OpenImage& image = *outer.image;
  const Symbol* callee = inner.image == outer.image ? image.symbols().function_at(inner.address) : nullptr;
  const auto caller = image.locate(outer.address);
  if (callee == nullptr || !caller) return {};
  std::vector<std::vector<ImageAddress>> ways;
  for (const Instruction& call : flow_graph_of(image, *caller).instructions) {
    const bool is_the_call =
        call.address + call.decoded.size == outer.address + 1 && !call.callee.empty() && call.decoded.target;
    if (is_the_call && !find_tail_calls(image, *call.decoded.target, *callee, {}, ways)) return {};
  }
  return ways.size() == 1 ? ways.front() : std::vector<ImageAddress>();
}

}  // namespace

Result<std::unique_ptr<EventNotes>> EventNotes::create(const Tracer& tracer, Capture values) {
  const Capture::Root task{"task_struct", current_task()};
  values.add_number("task", task.pointer);
  values.add("task's cgroup", task, "cgroups.dfl_cgrp");
  values.add("task's level", task, "thread_pid.level");
  values.add("task's ids", task, "group_leader.thread_pid.numbers", 16 * most_levels);
  auto notes = std::make_unique<EventNotes>(tracer, std::move(values));
  notes->notes_ = TRY(bpf::create_map(BPF_MAP_TYPE_LRU_HASH, 8, notes->note_size(), most_notes));
  notes->blank_ = TRY(bpf::create_variable(notes->note_size()));
  return notes;
}

std::size_t EventNotes::note_size() const { return sizeof(NoteHeader) + values_.size(); }

void EventNotes::emit(bpf::SiteProgram& program, const Expression& key, bpf::Label done) const {
  using namespace bpf;
  const std::int64_t key_slot = program.reserve_for_good(8);
  program.evaluate(key, done);
  program.store(frame, key_slot, r0);
  program.set_map_value(r3, blank_.get());
  program.set(r4, BPF_ANY);
  program.call_on_map(BPF_FUNC_map_update_elem, notes_.get(), key_slot);
  program.call_on_map(BPF_FUNC_map_lookup_elem, notes_.get(), key_slot);
  program.jump_if(BPF_JEQ, r0, 0, done);
  program.move(record, r0);
  values_.emit(program, sizeof(NoteHeader));
  program.move(r1, context);
  program.point(r2, record, offsetof(NoteHeader, stack));
  program.set(r3, sizeof NoteHeader::stack);
  program.set(r4, 0);
  program.call(BPF_FUNC_get_stack);
  tracer_.emit_task_ids(program);
  emit_header(program, 0);
  program.place(done);
  program.leave();
}

std::optional<EventNote> EventNotes::find(std::uint64_t key) const {
  std::vector<std::uint8_t> bytes(note_size());
  if (!bpf::read_entry(notes_, &key, bytes.data())) return std::nullopt;
  EventNote note{task_of(bytes), {}, values_.decode(Bytes(bytes).subspan(sizeof(NoteHeader)))};
  for (const std::uint64_t address : Cursor(bytes).read<NoteHeader>().stack) {
    if (address != 0) note.stack.push_back({address});
  }
  // The time is written last, so without one the note is not whole yet.
  return note.task.time_ns != 0 ? std::optional(std::move(note)) : std::nullopt;
}

std::vector<ImageAddress> calls_on_stack(Workspace& workspace, const std::vector<RuntimeAddress>& stack) {
  constexpr std::size_t most_restored = 3;
  std::vector<ImageAddress> calls;
  for (const RuntimeAddress address : stack) {
    const auto placed = workspace.from_runtime(address - 1);
    const Symbol* symbol = placed ? placed->image->symbols().function_at(placed->address) : nullptr;
    if (symbol == nullptr || is_of_tracing(placed->image->symbols().name(*symbol))) continue;
    if (!calls.empty() && calls.size() < most_restored)
      std::ranges::copy(tail_calls_between(calls.back(), *placed), std::back_inserter(calls));
    calls.push_back(*placed);
  }
  return calls;
}

bool enters_interrupt(std::string_view function) {
  return function == "handle_softirqs" || function == "__do_softirq" || contains(function, "sysvec_") ||
         function.ends_with("_interrupt");
}

std::vector<Frame> frames_of_calls(std::span<const ImageAddress> calls) {
  std::vector<Frame> frames;
  for (const auto& [image, address] : calls) {
    if (const auto position = image->locate(address))
      std::ranges::copy(frames_of(*position), std::back_inserter(frames));
  }
  const auto is_real_work = [](const Frame& frame) {
    return !frame.inlined || (!frame.function.starts_with("trace_") && !frame.function.starts_with("__do_trace_"));
  };
  frames.erase(frames.begin(), std::ranges::find_if(frames, is_real_work));
  return frames;
}

Party party_of_note(KernelState& kernel, const EventNote& note, std::span<const ImageAddress> calls, Party::Role role) {
  Party party{.role = role, .frames = frames_of_calls(calls)};
  const auto entry = std::ranges::find_if(party.frames, enters_interrupt, &Frame::function);
  if (entry != party.frames.end()) {
    party.frames.erase(entry + 1, party.frames.end());
    return party;
  }
  party.task = note.task;
  party.cgroup = name_of_cgroup(kernel.object("cgroup", note.values.number("task's cgroup")));
  party.own_pid = static_cast<int>(note.values.number("task's ids", 2 * note.values.number("task's level")));
  return party;
}

}  // namespace probeline
