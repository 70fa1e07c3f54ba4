#include "trace/tracepoints.h"

#include "base/file.h"
#include "base/text.h"
#include "image/host.h"

namespace probeline {
namespace {

constexpr std::string_view iterator_prefix = "__traceiter_";

Failure no_such_tracepoint(Workspace& workspace, const Place& place) {
  std::string_view call = place.function;
  if (place.provider == "syscalls" && (consume(call, "sys_enter_") || consume(call, "sys_exit_")))
    return fail(ErrorKind::not_found,
                "tracefs makes the events of single system calls out of raw_syscalls:sys_enter and sys_exit.",
                advice("Trace those, or the function __do_sys_{}.", call));
  SimilarNames similar(place.function);
  if (const auto& kallsyms = workspace.kernel().kallsyms()) {
    for (const Kallsyms::Entry& entry : kallsyms->entries()) {
      if (entry.name.starts_with(iterator_prefix)) similar.consider(entry.name.substr(iterator_prefix.size()));
    }
  }
  return fail(ErrorKind::not_found, "The kernel and its loaded modules have no tracepoint {}:{}. {}", place.provider,
              place.function, similar.suggestion(),
              Advice{"For a module's function, name the module with", Control::module, "MODULE"});
}

}  // namespace

Result<ImageSites> find_tracepoint(Workspace& workspace, const Target& target, const Spec& spec,
                                   const TraceScope& scope) {
  // A tracepoint's name is unique, so its group matters only in that it is not another.
  const std::string events = tracefs_mount_point() + "/events";
  const bool is_listed =
      !file_status(events) || !is_absent(fmt::format("{}/{}/{}", events, spec.place.provider, spec.place.function));
  const Spec iterator{.place = {.function = std::string(iterator_prefix) + spec.place.function}};
  const auto found = is_listed ? resolve_live(workspace, target.kind == Target::Kind::module ? target : Target(),
                                              iterator, scope, {.no_inlines = true})
                               : fail(Error());
  if (found) return ImageSites{found->front().image, {found->front().sites.front()}};
  const ErrorKind kind = found.error().kind;
  const bool is_missing =
      kind == ErrorKind::not_found || kind == ErrorKind::no_such_point || kind == ErrorKind::no_such_symbol;
  return is_listed && !is_missing ? fail(found.error()) : no_such_tracepoint(workspace, spec.place);
}

void drop_frames_of_tracing(std::vector<StackFrame>& stack) {
  const auto is_tracing = [](const StackFrame& one) {
    const std::string_view name = one.frame.function;
    return !one.frame.inlined &&
           (name.starts_with("bpf_trace_run") || name.starts_with("__bpf_trace_") || name.starts_with(iterator_prefix));
  };
  auto first = std::ranges::find_if(stack, is_tracing);
  if (first == stack.end()) return;
  while (first != stack.end() && is_tracing(*first)) ++first;
  stack.erase(stack.begin(), first);
}

}  // namespace probeline
