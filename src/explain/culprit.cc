#include "explain/culprit.h"

#include "base/bits.h"
#include "base/text.h"
#include "explain/broken_object.h"
#include "kernel_log/bad_values.h"
#include "resolve/frames.h"
#include "statements/branch_values.h"

namespace probeline {
namespace {

using Kind = Explanation::Kind;

constexpr std::uint64_t page_size = 4096;
constexpr std::string_view near_null = "NULL, or a small offset from it";
constexpr const char* no_blame = "The pointer looks like any other, and the report does not say that it is to blame.";

/// What a pointer that looks like any other is, by the report's own words.
std::string_view meaning_of(AccessFault fault) {
  switch (fault) {
    case AccessFault::unmapped:
      return "an address that is not mapped for this access";
    case AccessFault::freed:
      return "a pointer to freed memory";
    case AccessFault::before_object:
      return "a pointer that puts the access before the start of an object";
    case AccessFault::past_object:
      return "a pointer to an object that ends before the access does";
    case AccessFault::outside_object:
      return "a pointer that puts the access outside an object";
    default:
      return "";
  }
}

/// Whether the arguments that a frame passes are those that the one inside it got. After an indirect call, a function
/// that has left no frame may have changed them, so each has to be seen on both sides.
bool passes_on(const CrashFrame& caller, const CrashFrame& callee, unsigned number) {
  if (caller.instruction() == none) return false;
  return goes_to(caller.decoded(), caller.code(), callee.code()) ||
         (caller.number_in(number) && caller.number_in(number) == callee.at_entry(number) &&
          caller.decoded().callee.empty());
}

class CulpritFinder {
 public:
  CulpritFinder(const LoggedReport& report, CrashStack& stack, Explanation& explanation)
      : report_(report), stack_(stack), top_(stack.frames.front()), explanation_(explanation) {}

  void find() {
    find_by_kind();
    if (!explanation_.culprit || !explanation_.culprit->meaning.empty()) return;
    explanation_.culprit.reset();
    doubt(no_blame);
  }

  void find_argument(std::size_t frame, unsigned holder) {
    const auto number = stack_.frames[frame].number_in(holder);
    if (!is_bad(number)) return;
    explanation_.culprit.reset();
    follow(stack_.frames[frame].in_register(holder), number, false, frame);
  }

 private:
  void find_by_kind() {
    if (report_.kind == Kind::divide_error) return find_divisor();
    if (report_.stray_target) return find_callee();
    if (report_.operation == Explanation::Operation::call)
      return doubt("It is the instruction itself that could not be fetched.");
    if (report_.kind == Kind::kasan) return find_checked_access();
    if (report_.shadowed_address) return find_shadowed_access();
    if (find_argument_of_routine()) return;
    const std::vector<MemoryAccess> all = accesses();
    std::vector<MemoryAccess> fitting;
    std::ranges::copy_if(all, std::back_inserter(fitting), [&](const MemoryAccess& access) { return fits(access); });
    if (report_.kind == Kind::general_protection && fitting.empty() && top_.decoded().callee.empty() &&
        top_.decoded().is_call())
      return find_callee();
    if (!fitting.empty() && (fitting.size() == 1 || base_of(fitting[0]) == base_of(fitting[1])))
      return find_pointer(fitting.front(), base_of(fitting.front()), address_of(fitting.front()));
    if (report_.kind == Kind::general_protection && !report_.address && fitting.empty())
      return doubt("No bad address is to be seen, and this fault has other causes too.");
    for (const MemoryAccess& access : all) add_candidates(objects_of(access));
    if (all.empty()) return doubt("The instruction there is not known to touch memory, so the access cannot be told.");
    doubt(fitting.empty() ? "The registers do not lead that instruction to the report's address, so they or the "
                            "image are not those of this fault."
                          : "The instruction touches two places, and the report does not tell which failed.");
  }

  void doubt(std::string caveat) { explanation_.caveats.push_back(std::move(caveat)); }

  /// arm64 may keep a tag in a pointer's top byte. Where that byte counts, the fault is a general protection fault.
  BadValue judge(std::uint64_t pointer, const Type& pointee = {}) const {
    BadValue judged = judge_pointer(pointer, pointee);
    const bool may_have_tag =
        report_.kind != Kind::general_protection && pointer >> 56 != 0xff && (pointer >> 48 & 0xff) == 0xff;
    return may_have_tag ? BadValue{std::move(judged.text), "", false} : judged;
  }

  bool is_bad(std::optional<std::uint64_t> pointer) const { return pointer && judge(*pointer).is_plainly_bad; }

  std::vector<MemoryAccess> accesses() const { return top_.code().values().accesses(top_.instruction()); }

  std::optional<unsigned> base_of(const MemoryAccess& access) const {
    return base_register_of(top_.decoded().operations, access.operation);
  }

  std::optional<std::uint64_t> address_of(const MemoryAccess& access) const {
    const Expression address = base_of(access) ? accessed_address(top_.decoded(), access.operation) : nullptr;
    if (!address) return std::nullopt;
    return evaluate(address, {[&](std::uint64_t number) { return top_.number_in(static_cast<unsigned>(number)); }});
  }

  bool fits(const MemoryAccess& access) const {
    const auto address = address_of(access);
    if ((report_.operation == Explanation::Operation::read && !access.reads) ||
        (report_.operation == Explanation::Operation::write && !access.writes))
      return false;
    if (address && report_.kind == Kind::general_protection && !report_.address)
      return static_cast<std::int64_t>(*address << 16) >> 16 != static_cast<std::int64_t>(*address);
    // arm64 ignores the top byte, and may give the start of a pair for its second half.
    const std::uint64_t distance = address && report_.address ? (*report_.address - *address) << 8 : 0;
    return distance >> 8 < std::max(access.size, 1U);
  }

  std::vector<Object> objects_of(const MemoryAccess& access) const {
    std::vector<Object> objects = top_.code().names().accessed(top_.instruction(), access);
    prefer_spelled(objects, top_);
    return objects;
  }

  void add_candidate(const std::string& text) {
    if (!text.empty() && std::ranges::count(explanation_.candidates, text) == 0)
      explanation_.candidates.push_back(text);
  }

  void add_candidates(const std::vector<Object>& objects) {
    for (const Object& object : objects) {
      if (object.cost == objects.front().cost)
        add_candidate(object.pointer.text.empty() ? object.text : object.pointer.text);
    }
  }

  /// False if the members of a union leave it open which pointer it went through.
  bool take_access(const std::vector<Object>& objects) {
    if (objects.empty()) return true;
    const Object& best = objects.front();
    explanation_.access = best.text;
    if (!best.has_index && !best.pointer.text.empty()) explanation_.offset = best.offset;
    std::vector<std::string> others;
    bool is_open = false;
    for (const Object& other : std::span(objects).subspan(1)) {
      if (other.cost != best.cost || other.scope != best.scope) continue;
      if (other.pointer.text == best.pointer.text) others.push_back(other.text);
      is_open |= other.pointer.text != best.pointer.text && !other.pointer.is_variable && !best.pointer.is_variable;
    }
    if (!others.empty()) doubt(fmt::format("The same bytes are also {}.", list_some(others, 4)));
    if (!is_open) return true;
    add_candidates(objects);
    doubt("The pointer is in a union, and several of its members fit. The source can tell.");
    return false;
  }

  void find_pointer(const MemoryAccess& access, std::optional<unsigned> base,
                    std::optional<std::uint64_t> by_registers) {
    explanation_.operation = report_.operation != Explanation::Operation::none ? report_.operation
                             : access.writes                                   ? Explanation::Operation::write
                                                                               : Explanation::Operation::read;
    const std::vector<Object> objects = objects_of(access);
    if (!take_access(objects)) return;
    const SymbolicAddress& sum = access.address;
    const bool is_named = !objects.empty() && !objects.front().pointer.text.empty();
    const SymbolicValue pointer = is_named ? objects.front().pointer.value
                                  : base   ? top_.in_register(*base)
                                           : SymbolicValue();
    const bool has_index = is_named ? objects.front().has_index : sum.index.has_value();
    const auto address = by_registers ? by_registers : report_.address;
    auto number = !pointer.is_constant() ? top_.number_of(pointer) : std::nullopt;
    if (!number && address && !has_index && pointer.term == sum.base.term)
      number = *address - static_cast<std::uint64_t>(sum.base.offset - pointer.offset);
    const bool is_sanitizer = report_.kind == Kind::kasan || report_.kind == Kind::kfence;

    // A string instruction has moved its registers on by the time that it fails.
    const bool is_string = accesses().size() == 2 && top_.code().image().arch->fixed_instruction_size == 0;
    if (is_bad(number) || (!has_index && !is_string && (number || is_sanitizer) && (is_named || objects.empty())))
      return follow(pointer, number, false);
    if (number && !has_index && meaning_of(report_.fault).empty()) return doubt(no_blame);
    add_candidates(objects);
    doubt(has_index ? "The address is a pointer plus an index, and either can be the bad one."
          : number  ? "The pointer looks like any other, and the access may have run past its end."
                    : "Neither the pointer's register nor the address can be read from the report.");
  }

  /// The compiler has put a call before the access, with the address as its first argument.
  void find_checked_access() {
    const std::string& callee = top_.decoded().callee;
    if (!contains(callee, "asan_") && !contains(callee, "memcpy") && !contains(callee, "memmove") &&
        !contains(callee, "memset"))
      return doubt("The call there is not one of the sanitizer's checks, so the access cannot be told.");
    const bool copies_from = report_.operation == Explanation::Operation::read &&
                             (contains(callee, "memcpy") || contains(callee, "memmove"));
    const unsigned base = top_.code().image().arch->argument_registers[copies_from ? 1 : 0];
    find_pointer({{top_.in_register(base)}, report_.access_size}, base, top_.number_in(base));
  }

  /// Inline KASAN looks at the byte at `address / 8` plus a constant, and that has failed before the access could.
  void find_shadowed_access() {
    const SsaForm& values = top_.code().values();
    for (const MemoryAccess& access : accesses()) {
      for (const SymbolicValue part : {access.address.base, access.address.index.value_or(SymbolicValue())}) {
        const MicroOperation* shift = values.operation_of(part.term);
        if (shift == nullptr || shift->opcode != Opcode::shift_right ||
            values.inputs_of(part.term)[1].value != SymbolicValue{.offset = 3})
          continue;
        const SymbolicValue address = values.inputs_of(part.term)[0].value;
        const auto number = top_.number_of(address);
        const bool is_near_null = *report_.shadowed_address < page_size;
        if (!number && is_near_null) unknown_meaning_ = near_null;
        explanation_.operation = Explanation::Operation::none;
        const SymbolicValue pointer{address.term};
        return follow(pointer, top_.number_of(pointer), false);
      }
    }
    doubt("The instruction there is not one of the sanitizer's checks, so the access cannot be told.");
  }

  /// A routine of assembly moves its pointers on as it goes, and has no variables. But its name says which it uses how.
  bool find_argument_of_routine() {
    if (stack_.known < 2 || !top_.lines().front().file.ends_with(".S") || stack_.frames[1].instruction() == none ||
        !report_.address)
      return false;
    const CrashFrame& caller = stack_.frames[1];
    const std::string_view routine = caller.decoded().callee;
    const bool copies = contains_one_of(routine, {"memcpy", "memmove"}),
               reads = report_.operation == Explanation::Operation::read;
    const bool has_one_pointer = contains_one_of(routine, {"memset", "strlen", "strnlen", "strchr", "memchr"});
    if ((!copies && !has_one_pointer) || (copies && report_.operation == Explanation::Operation::none)) return false;
    const unsigned holder = caller.code().image().arch->argument_registers[copies && reads ? 1 : 0];
    // The routine fails at its first byte or later, so an address of 0 is the pointer itself.
    const auto number = *report_.address == 0 ? 0 : caller.number_in(holder);
    if (number ? !is_bad(number) : *report_.address >= page_size) return false;
    unknown_meaning_ = near_null;
    follow(caller.in_register(holder), number, false, 1);
    return true;
  }

  void find_callee() {
    explanation_.operation = Explanation::Operation::call;
    const std::vector<Object> slots = top_.code().names().called(top_.instruction());
    const auto holder = top_.decoded().target_register();
    const auto held = holder ? top_.number_in(*holder) : std::nullopt;
    if (!top_.decoded().callee.empty() || (held && report_.stray_target && *held != *report_.stray_target) ||
        (!held && !report_.stray_target))
      return doubt("The jump to that address was not made by this call itself, and what made it has left no frame.");
    if (holder) follow(top_.in_register(*holder), held ? held : report_.stray_target, false);
    if (!holder && !slots.empty()) name_alone(slots.front(), *report_.stray_target);
    if (explanation_.culprit)
      explanation_.access = slots.empty() ? explanation_.culprit->names.front().expression : slots.front().text;
  }

  /// Only x86-64 traps. Its dividend has two halves, and no divisor can fail on one that the lower half holds alone,
  /// but for the most negative number.
  bool quotient_fits() const {
    const Arch& arch = *top_.code().image().arch;
    const auto high = top_.number_in(arch.register_number("rdx").value_or(none));
    const auto low = top_.number_in(arch.register_number("rax").value_or(none));
    if (!high || !low) return false;
    const std::uint64_t all = *high == UINT32_MAX ? UINT32_MAX : UINT64_MAX;
    return *high == 0 || (*high == all && (*low & all) > all / 2 + 1);
  }

  void find_divisor() {
    explanation_.operation = Explanation::Operation::divide;
    const MicroOperations& operations = top_.decoded().operations;
    const auto division = std::ranges::find(operations, Opcode::divide, &MicroOperation::opcode);
    if (division == operations.end())
      return doubt("The instruction there does not divide, so the report and the image disagree.");
    const Input holder = division->b;
    const auto divisor = holder.is_register() ? top_.number_in(holder.location) : std::nullopt;
    if (divisor && (*divisor & low_mask(division->bits)) != 0)
      return doubt(fmt::format("The divisor is {}, so it is the quotient that was too large.", *divisor));
    if (!divisor && !quotient_fits())
      return doubt("The report does not have the divisor, and a quotient that is too large traps too.");
    if (!holder.is_register()) {
      if (accesses().empty()) return doubt("The divisor is in the second byte of a register, which is not followed.");
      const std::vector<Object> objects = objects_of(accesses().front());
      if (take_access(objects) && !objects.empty()) name_alone(objects.front(), 0);
      return;
    }
    follow(top_.in_register(holder.location), 0, true);
    if (explanation_.culprit) explanation_.access = explanation_.culprit->names.front().expression;
  }

  void name_alone(const CExpression& expression, std::uint64_t number) {
    culprit_.names.push_back({expression.text, frame_of(top_, expression.scope)});
    conclude(number, expression.type, explanation_.operation == Explanation::Operation::divide);
    culprit_.names.back().value_text = culprit_.value_text;
    if (stack_.memory != nullptr && !accesses().empty())
      find_in_memory(top_, top_.instruction(), accesses().front(), number, *stack_.memory, culprit_, explanation_);
    explanation_.culprit = culprit_;
  }

  static Frame frame_of(const CrashFrame& frame, std::uint32_t scope) {
    const std::vector<std::uint32_t> scopes = frame.scopes();
    const auto level = static_cast<std::size_t>(std::ranges::find(scopes, scope) - scopes.begin());
    return frames_from(frame.site().position, frame.site().scope, frame.site().source)
        .at(level < scopes.size() ? level
            : scope == none       ? 0
                                  : scopes.size() - 1);
  }

  void conclude(std::optional<std::uint64_t> number, const Type& type, bool is_divisor) {
    const BadValue judged = is_divisor ? BadValue{"0", "zero"}
                            : number   ? judge(*number, type.is_pointer() ? type.target() : Type())
                                       : BadValue{.is_plainly_bad = false};
    culprit_.value_text = judged.text;
    culprit_.meaning = judged.is_plainly_bad                  ? judged.meaning
                       : !number && !unknown_meaning_.empty() ? unknown_meaning_
                                                              : meaning_of(report_.fault);
  }

  /// Names the value in each scope of a frame that it was passed through. False if it was made in one of them.
  bool name_in(const CrashFrame& frame, SymbolicValue value, std::optional<std::uint64_t> number, bool is_divisor) {
    std::vector<ValueName> names = frame.code().names().names_of(frame.instruction(), value);
    prefer_spelled(names, frame);
    const auto take = [&](const ValueName& name) {
      const auto own = number && name.value.term == value.term
                           ? std::optional(*number + static_cast<std::uint64_t>(name.value.offset - value.offset))
                           : frame.number_of(name.value);
      conclude(own, name.type, is_divisor);
      culprit_.names.push_back({name.text, frame_of(frame, name.scope), culprit_.value_text});
      const auto origin = std::ranges::find_if(names, [&](const ValueName& other) {
        return !other.is_variable && other.value == name.value && (other.scope == name.scope || other.scope == none);
      });
      culprit_.is_part_passed = !name.is_exact;
      if (stack_.memory != nullptr && own)
        find_in_memory(frame, name.value, *own, *stack_.memory, culprit_, explanation_);
      culprit_.origin = name.is_variable && !name.is_parameter && origin != names.end() ? origin->text : "";
    };
    const std::size_t before = culprit_.names.size();
    for (const std::uint32_t scope : frame.scopes()) {
      // After a sum with an index, the pointer is to blame only if it is seen to be bad itself.
      const auto is_here = [&](const ValueName& name) {
        return name.scope == scope && (name.is_exact || !is_divisor) && (name.is_exact || number) &&
               (name.value.term == value.term || is_bad(frame.number_of(name.value)));
      };
      const auto name = std::ranges::find_if(names, is_here);
      if (name == names.end()) continue;
      take(*name);
      if (std::ranges::none_of(names,
                               [&](const ValueName& other) { return other.scope == scope && other.is_parameter; }))
        return false;
    }
    // What an inlined function was given may be a global, a callee's result, or what another inlined one has returned.
    const std::vector<std::uint32_t> scopes = frame.scopes();
    const bool is_named_outside =
        culprit_.names.size() != before && culprit_.names.back().frame == frame_of(frame, scopes.back());
    const auto other = std::ranges::find_if(names, [&](const ValueName& name) {
      return name.is_exact && (name.scope == none || culprit_.names.size() == before);
    });
    if (!is_named_outside && other != names.end() && value.term.kind != Definition::Kind::at_entry) {
      take(*other);
      if (culprit_.names.size() > before + 1)
        culprit_.names.back().frame =
            frame_of(frame, scopes.at(std::min(culprit_.names.size() - before - 1, scopes.size() - 1)));
    }
    if (value == SymbolicValue{.is_narrow = value.is_narrow} && culprit_.names.size() == before && &frame != &top_) {
      conclude(0, {}, is_divisor);
      culprit_.names.push_back({culprit_.value_text, frame_of(frame, scopes.front()), culprit_.value_text});
    }
    return true;
  }

  /// The compiler has joined the ends of several expressions, such as `a ? a->name : b->name`.
  bool add_merged_candidates(Definition term) {
    if (term.kind != Definition::Kind::merged) return false;
    for (const auto& [instruction, source] : top_.code().values().sources_of(term)) {
      const std::vector<ValueName> names = top_.code().names().names_of(instruction, source.value);
      add_candidate(names.empty() ? "a value without a name" : names.front().text);
    }
    return true;
  }

  void follow(SymbolicValue value, std::optional<std::uint64_t> number, bool is_divisor, std::size_t index = 0) {
    const SymbolicValue first = value;
    const bool is_in_top = index == 0;
    for (; name_in(stack_.frames[index], value, number, is_divisor) && ++index < stack_.known;) {
      const auto holder = static_cast<unsigned>(value.term.number);
      const CrashFrame& caller = stack_.frames[index];
      if (value.term.kind != Definition::Kind::at_entry ||
          std::ranges::count(caller.code().image().arch->argument_registers, holder) == 0 ||
          !passes_on(caller, stack_.frames[index - 1], holder))
        break;
      if (number) *number -= static_cast<std::uint64_t>(value.offset);
      value = caller.in_register(holder);
    }
    if (!culprit_.names.empty()) return void(explanation_.culprit = culprit_);
    if (!is_divisor && !is_bad(number) && meaning_of(report_.fault).empty()) return doubt(no_blame);
    if (is_in_top && add_merged_candidates(first.term))
      return doubt("Several paths lead to that instruction, each with another value for it.");
    doubt(fmt::format("The bad value{} is in no variable that the debug information describes.",
                      number && !is_divisor ? ", " + judge_pointer(*number, {}).text + "," : ""));
  }

  const LoggedReport& report_;
  CrashStack& stack_;
  const CrashFrame& top_;
  Explanation& explanation_;
  Culprit culprit_;
  std::string_view unknown_meaning_;  ///< The report tells this much of a value that it does not have.
};

}  // namespace

unsigned unspelled_words(const CExpression& expression, const CrashFrame& frame) {
  const Statement* statement = frame.statement_in(expression.scope == none ? frame.site().scope : expression.scope);
  const std::vector<std::string_view> words = split(expression.text, "->.[]()*& +");
  // The members on the way are often inside a macro.
  return statement == nullptr || words.empty()
             ? 0
             : static_cast<unsigned>(
                   std::ranges::count_if(words, [&](std::string_view word) { return !statement->has(word); }) != 0) +
                   (statement->has(words.front()) || statement->has(words.back()) ? 0 : 1);
}

void name_bad_argument(const LoggedReport& report, CrashStack& stack, std::size_t frame, unsigned holder,
                       Explanation& explanation) {
  CulpritFinder(report, stack, explanation).find_argument(frame, holder);
}

void find_culprit(const LoggedReport& report, CrashStack& stack, Explanation& explanation) {
  CulpritFinder(report, stack, explanation).find();
}

}  // namespace probeline
