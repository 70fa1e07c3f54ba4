#include "session/return_probes.h"

#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "code/flow_graph.h"
#include "image/runtimes.h"

namespace probeline {
namespace {

/// Whether a function, or one that it calls in its image, calls through a pointer, which may be its caller's code.
bool may_call_back(OpenImage& image, const Symbol& function) {
  constexpr std::size_t most_functions = 1000;
  std::set<const Symbol*> seen{&function};
  for (std::vector<const Symbol*> open{&function}; !open.empty();) {
    const FlowGraph flow = FlowGraph::build(image, image.refusals().tables(), *open.back(), {});
    open.pop_back();
    for (const Instruction& instruction : flow.instructions) {
      // A call that does not return is the library's way to die.
      if ((!instruction.is_call() && !instruction.is_tail_call) || instruction.next.empty()) continue;
      if (!instruction.decoded.data && !instruction.operations.empty() &&
          instruction.operations.back().opcode == Opcode::jump)
        return true;
      const auto target = instruction.decoded.target;
      const Symbol* callee = target ? image.symbols().function_at(*target) : nullptr;
      if (callee != nullptr && callee->has_stated_size && seen.insert(callee).second) open.push_back(callee);
    }
    if (seen.size() > most_functions) return true;
  }
  return false;
}

/// The name and id of a process that has the library, and whose program handles its own stacks; else empty.
std::string endangered_user_of(Workspace& workspace, const Image& library) {
  const std::string file_name(base_name(real_path(library.name)));
  const auto is_library = [&](const Mapping& mapping) { return is_same_file(mapping.file, library.name); };
  for (const std::string& entry : list_directory("/proc")) {
    const auto number = parse_signed(base_name(entry));
    // Reading the images of each process would take much longer.
    if (!number || !contains(read_file(entry + "/maps").value_or(""), file_name)) continue;
    const int pid = static_cast<int>(*number);
    const auto mappings = pid == getpid() ? fail(Error()) : workspace.mappings(pid);
    if (!mappings || std::ranges::none_of(**mappings, is_library)) continue;
    const auto program = workspace.open({Target::Kind::process, "", pid}, Download::no);
    if (program && handles_own_stacks(**program))
      return fmt::format("{} (process {})", base_name((*program)->installed_path), pid);
  }
  return "";
}

}  // namespace

Result<void> check_return_probe(Workspace& workspace, OpenImage& image, LinkAddress entry, bool is_live, bool force) {
  if (image.is_in_kernel()) return {};
  std::string victim = handles_own_stacks(image) ? image.name : "";
  const Symbol* function = image.symbols().function_at(entry);
  if (victim.empty() && is_live && function != nullptr && may_call_back(image, *function))
    victim = endangered_user_of(workspace, image);
  if (victim.empty()) return {};
  const std::string danger = fmt::format(
      "{} uses exceptions, goroutines or swapcontext. It dies if one of those passes through a function with a return "
      "probe.",
      victim);
  if (!force)
    return fail(ErrorKind::all_sites_refused, "{}", danger, Advice{"See its returns safely with", Control::trace},
                Advice{"Or take the risk with", Control::force});
  image.warn_once(make_error(ErrorKind::unsupported, "Warning: {}", danger));
  return {};
}

}  // namespace probeline
