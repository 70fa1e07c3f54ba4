#include "explain/blame.h"

#include "base/text.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

constexpr std::string_view common_helpers =
    "lib/ arch/x86/lib/ arch/arm64/lib/ arch/x86/kernel/dumpstack arch/arm64/kernel/stacktrace.c kernel/stacktrace.c "
    "kernel/panic.c kernel/printk/ kernel/locking/ mm/slub.c mm/slab mm/util.c mm/usercopy.c mm/kasan/ mm/kfence/ "
    "dump_backtrace show_stack";

bool is_helper(const Frame& frame, const Image& image, std::string_view helpers) {
  if (!image.is_in_kernel()) return false;
  if (frame.function.starts_with("__ubsan_handle_") || frame.function.starts_with("__asan_")) return true;
  // A module has the kernel's headers under whichever folder they were in.
  if (contains_one_of("/" + frame.file,
                      {"/include/linux/", "/include/net/", "/include/asm", "/include/uapi/", "/include/vdso/"}))
    return true;
  if (image.kind != Image::Kind::kernel || contains_one_of(frame.file, {"lib/test", "kunit"})) return false;
  const auto is_it = [&](std::string_view helper) {
    return frame.file.starts_with(helper) || frame.function == helper;
  };
  return std::ranges::any_of(split(common_helpers), is_it) || std::ranges::any_of(split(helpers), is_it);
}

/// A function that ends in a jump to a helper has left the stack, and may be the one to blame.
bool calls_helper(const CrashStack& stack, std::size_t index, std::string_view helpers) {
  const CrashFrame& caller = stack.frames[index];
  if (caller.instruction() == none) return true;
  if (goes_to(caller.decoded(), caller.code(), stack.frames[index - 1].code())) return true;
  const MappedFunction* callee = direct_callee(stack.functions, caller.code(), caller.decoded());
  return callee != nullptr && is_helper(frames_of(callee->entry()).back(), callee->image(), helpers);
}

/// Which argument of a helper is the object that it checks.
std::optional<std::size_t> checked_argument(std::string_view helper) {
  constexpr auto helpers = std::to_array<std::pair<std::string_view, std::size_t>>({
      {"__list_add_valid", 0},
      {"__list_del_entry_valid", 0},
      {"refcount_", 0},
      {"__check_object_size", 0},
      {"skb_pu", 0},
      {"kfree", 0},
      {"kvfree", 0},
      {"vfree", 0},
      {"kmem_cache_free", 1},
      {"__free_pages", 0},
      {"__folio_put", 0},
      {"_raw_spin_", 0},
      {"_raw_read_", 0},
      {"_raw_write_", 0},
      {"mutex_", 0},
      {"down_", 0},
      {"up_", 0},
      {"__ubsan_handle_out_of_bounds", 1},
      {"__ubsan_handle_load_invalid_value", 1},
  });
  const auto* const found =
      std::ranges::find_if(helpers, [&](const auto& one) { return helper.starts_with(one.first); });
  return found == helpers.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Result<Blame> find_blame(const CrashStack& stack, std::string_view helpers) {
  for (std::size_t index = 0; index < stack.known; ++index) {
    const CrashFrame& frame = stack.frames[index];
    std::vector<Frame> lines = frame.lines();
    // Code that clang has merged has no line, and the file of its unit.
    if (const std::uint32_t scope = frame.site().scope; scope != none && lines.front().line == 0)
      lines.front().file = frame.code().unit().path(frame.code().unit().function_of(scope).declaration.file);
    if (lines.front().file.empty())
      return fail(ErrorKind::no_data, "{} has no lines, so no line is blamed.", lines.front().function);
    const auto own =
        std::ranges::find_if(lines, [&](const Frame& line) { return !is_helper(line, frame.code().image(), helpers); });
    if (own == lines.end()) continue;
    if (is_exception_entry(own->function))
      return fail(ErrorKind::no_data, "The interrupt has only helpers on its stack, so no line is blamed.");
    if (own->line == 0)
      return fail(ErrorKind::no_data, "The compiler has merged the code of several lines of {}, so none is blamed.",
                  own->function);
    if (index != 0 && !calls_helper(stack, index, helpers))
      return fail(ErrorKind::no_data, "What {} calls has left the stack by a tail call, and may be to blame.",
                  own->function);
    const auto level = static_cast<std::size_t>(own - lines.begin());
    const std::string callee = index != 0 && frame.instruction() != none ? frame.decoded().callee : "";
    return Blame{index, frame.scopes().at(level), frame.explained().at(level), level != 0 ? own[-1].function : callee};
  }
  return fail(ErrorKind::not_found, "The stack is not known beyond the kernel's helpers, so no line is blamed.");
}

std::optional<Blame> find_recursion(const CrashStack& stack) {
  constexpr std::ptrdiff_t least_rounds = 4;
  for (std::size_t index = 0; index < stack.frames.size(); ++index) {
    const CrashFrame& frame = stack.frames[index];
    const auto is_same = [&](const CrashFrame& other) {
      return &other.code() == &frame.code() && other.site().address() == frame.site().address();
    };
    if (std::ranges::count_if(stack.frames, is_same) >= least_rounds)
      return Blame{index, frame.scopes().front(), frame.explained().front()};
  }
  return std::nullopt;
}

std::optional<unsigned> checked_register(const CrashStack& stack, const Blame& blame) {
  const CrashFrame& frame = stack.frames[blame.frame];
  const auto argument =
      blame.frame != 0 && frame.instruction() != none ? checked_argument(frame.decoded().callee) : std::nullopt;
  return argument ? std::optional(frame.code().image().arch->argument_registers[*argument]) : std::nullopt;
}

std::string passed_object(const CrashStack& stack, const Blame& blame) {
  const CrashFrame& frame = stack.frames[blame.frame];
  const auto holder = checked_register(stack, blame);
  if (!holder) return "";
  std::vector<ValueName> names = frame.code().names().names_of(frame.instruction(), frame.in_register(*holder));
  std::erase_if(names, [&](const ValueName& name) {
    return name.whole.empty() || (name.scope != blame.scope && name.scope != none);
  });
  prefer_spelled(names, frame);
  return names.empty() ? "" : names.front().whole;
}

}  // namespace probeline
