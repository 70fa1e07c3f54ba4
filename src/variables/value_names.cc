#include "variables/value_names.h"

#include <algorithm>
#include <numeric>

#include "dwarf/variables.h"
#include "variables/globals.h"

namespace probeline {
namespace {

using Kind = Definition::Kind;

constexpr int longest_chain = 6;
constexpr std::size_t most_names = 24;

// What makes an expression less likely.
constexpr unsigned cost_of_member = 1;
constexpr unsigned cost_of_load = 8;
constexpr unsigned cost_of_outer_scope = 24;
constexpr unsigned cost_of_dead_variable = 12;
constexpr unsigned cost_of_macro_variable = 60;  ///< Such as the `__ptr` inside `READ_ONCE`.
constexpr unsigned cost_of_call = 100;
constexpr unsigned cost_of_other_scope = 200;
constexpr unsigned cost_of_cast = 1000;

template <class Named>
void keep_best(std::vector<Named>& all) {
  std::ranges::stable_sort(all, {}, &Named::cost);
  std::set<std::pair<std::string, std::uint32_t>> seen;
  std::erase_if(
      all, [&](const Named& one) { return seen.size() == most_names || !seen.emplace(one.text, one.scope).second; });
}

std::string as_operand(const std::string& text) {
  return text.starts_with('*') || text.starts_with('&') ? "(" + text + ")" : text;
}

bool is_current_task(std::string_view symbol) {
  return symbol == "current_task" || symbol == "const_current_task" || symbol.ends_with("pcpu_hot");
}

}  // namespace

/// The variables of the instruction's own scopes mostly do, and reading all the others takes far longer.
template <class Find>
auto ValueNames::at_instruction(std::uint32_t instruction, const Find& find) {
  if (!values_.reaches(instruction)) return decltype(find())();
  instruction_ = instruction;
  chain_ = entry_.real == none
               ? std::vector{none}
               : entry_.unit->chain_to(entry_.unit->innermost_at(entry_.real, flow_.instructions[instruction].address));
  for (const std::uint32_t scope : chain_) bindings_.add_scope(scope);
  looks_everywhere_ = false;
  auto found = find();
  if (!found.empty() && found.front().cost < cost_of_cast) return found;
  for (std::uint32_t scope = entry_.real; scope != none && scope < entry_.unit->scopes[entry_.real].end; ++scope)
    bindings_.add_scope(scope);
  looks_everywhere_ = true;
  return find();
}

void ValueNames::add_variables(Definition term, std::vector<Base>& bases) {
  for (const Binding& binding : bindings_.of(term)) {
    const auto level = std::find(chain_.rbegin(), chain_.rend(), binding.scope);
    if (level == chain_.rend() && !looks_everywhere_) continue;
    const auto standing = bindings_.standing_at(binding, term, instruction_);
    if (standing == Bindings::Standing::holds_another) continue;
    const Variable& variable = *binding.variable;
    Base base{{std::string(variable.name), variable.type(), binding.scope}, binding.is_address, -binding.offset};
    base.cost = (level == chain_.rend() ? cost_of_other_scope
                                        : cost_of_outer_scope * static_cast<unsigned>(level - chain_.rbegin())) +
                (standing == Bindings::Standing::holds ? 0 : cost_of_dead_variable) +
                (variable.name.starts_with('_') ? cost_of_macro_variable : 0);
    base.value = {term, binding.offset};
    base.is_variable = true;
    base.is_parameter = variable.is_parameter;
    if (binding.is_address || base.type.is_scalar()) {
      bases.push_back(base);
      continue;
    }
    for (const Designator& part : members_at(base.type, binding.part, 8))
      bases.push_back({{base.text + part.text, part.type, base.scope, base.cost, base.value, true, base.is_parameter},
                       false,
                       base.offset});
  }
}

std::optional<ValueNames::Base> ValueNames::global_named(std::string_view symbol, std::int64_t offset) {
  const auto reader = entry_.unit ? image_.variables() : fail(Error());
  const auto globals = reader.and_then([&](VariableReader* found) { return found->file_scope(entry_.unit->offset); });
  std::optional<Base> base;
  if (!globals) return base;
  // Only the definition of an array may have its length.
  for (auto [entry, end] = (*globals)->equal_range(symbol_stem(symbol)); entry != end; ++entry) {
    if (!base || !entry->second.is_declaration)
      base = {{std::string(entry->first), entry->second.type()}, true, offset};
  }
  return base;
}

std::optional<ValueNames::Base> ValueNames::global_at(LinkAddress address) {
  for (const Symbol& symbol : image_.symbols().nearest(address)) {
    auto base = symbol.holds(address) && !symbol.is_code()
                    ? global_named(image_.symbols().name(symbol), static_cast<std::int64_t>(address - symbol.address))
                    : std::nullopt;
    if (base) return base;
  }
  return std::nullopt;
}

std::optional<ValueNames::Base> ValueNames::result_of(Definition term) {
  const Instruction& instruction = flow_.instructions[term.instruction];
  if (term.kind == Kind::imported) return global_named(instruction.import, 0);
  const MicroOperation* operation = values_.operation_of(term);
  if (const auto task =
          operation != nullptr && operation->opcode == Opcode::current_task ? fetch_current_task(image_) : std::nullopt)
    return Base{{"current", task->type}};
  if (!looks_everywhere_ || term.kind != Kind::clobbered || instruction.callee.empty() ||
      std::cmp_not_equal(term.number, image_.arch->return_register))
    return std::nullopt;
  OpenImage* home = instruction.import.empty() ? &image_ : image_.kernel();
  const auto address = instruction.import.empty() ? instruction.decoded.target
                       : home != nullptr          ? home->symbols().address_of(instruction.import)
                                                  : std::nullopt;
  const auto callee = address ? home->locate(*address) : fail(Error());
  const auto locals = callee.and_then([&](const Position& position) { return home->locals(position, position.real); });
  if (!locals || !(*locals)->function.type().is_scalar()) return std::nullopt;
  return Base{
      {fmt::format("{}(...)", symbol_stem(instruction.callee)), (*locals)->function.type(), none, cost_of_call}};
}

// After `p->q = make()`, the compiler does not load `p->q` again.
void ValueNames::add_stored_copies(Definition term, int depth, std::vector<Base>& bases) {
  for (std::uint32_t instruction = instruction_;
       instruction != term.instruction && flow_.instructions[instruction].previous.size() == 1 && instruction != 0;) {
    instruction = flow_.instructions[instruction].previous.front();
    for (const MemoryAccess& access : values_.accesses(instruction)) {
      const Definition store{Kind::computed, static_cast<std::int16_t>(access.operation), instruction};
      if (access.reads || access.size != 8 || values_.inputs_of(store)[1].value != SymbolicValue{term}) continue;
      for (Object& object : objects_of(instruction, access, depth + 1)) {
        object.cost += cost_of_load;
        object.value = {term};
        if (object.type.is_pointer()) bases.push_back({std::move(object)});
      }
    }
  }
}

std::vector<ValueNames::Base> ValueNames::bases_of(SymbolicValue value, int depth) {
  std::vector<Base> bases;
  const Definition term = value.term;
  if (depth > longest_chain) return bases;
  add_variables(term, bases);
  const auto load = values_.load_of(term);
  const auto sum = values_.sum_of(value);
  if (load) {
    for (Object& object : objects_of(term.instruction, *load, depth + 1)) {
      object.cost += cost_of_load;
      object.value = {term};
      if (object.type.is_scalar()) bases.push_back({std::move(object)});
    }
  }
  const bool is_made = !load && term.kind >= Kind::computed;
  if (is_made && looks_everywhere_) add_stored_copies(term, depth, bases);
  if (auto result = is_made ? result_of(term) : std::nullopt) bases.emplace_back(std::move(*result)).value = {term};
  for (Base& base : bases) base.offset = (value + base.offset).offset;
  if (sum) std::ranges::move(bases_of(*sum, depth + 1), std::back_inserter(bases));
  if (auto global = term.kind == Kind::zero ? global_at({static_cast<std::uint64_t>(value.offset)}) : std::nullopt)
    bases.push_back(std::move(*global));
  // All the frame's variables count from one term.
  std::erase_if(bases, [](const Base& base) {
    return base.is_address && base.type.size() != 0 && static_cast<std::uint64_t>(base.offset) >= base.type.size();
  });
  keep_best(bases);
  return bases;
}

std::vector<ValueNames::Base> ValueNames::bases_of(const SymbolicAddress& address, int depth) {
  if (!address.index) return bases_of(address.base, depth);
  std::vector<Base> all;
  const auto add = [&](SymbolicValue base, SymbolicValue index, std::uint64_t scale) {
    // An index is scaled by shifts and by sums of itself, and the compiler moves constants into it and out of it.
    for (int level = 0; level < longest_chain; ++level) {
      base = base + static_cast<std::int64_t>(static_cast<std::uint64_t>(std::exchange(index.offset, 0)) * scale);
      const auto sum = values_.sum_of(index);
      if (!sum || (sum->base != SymbolicValue{.is_narrow = sum->base.is_narrow} && sum->base != sum->index)) break;
      scale *= sum->base == sum->index && sum->scale != unknown_scale ? sum->scale + 1 : sum->scale;
      index = *sum->index;
    }
    const std::vector<Base> numbers = bases_of(index, depth + 2);
    for (Base& one : bases_of(base, depth)) {
      if (!one.is_address && !one.type.is_pointer()) continue;
      const auto named = std::ranges::find_if(numbers, [&](const Base& number) {
        return !number.is_address && !number.index && number.offset == 0 && !number.type.is_pointer() &&
               (number.scope == one.scope || one.scope == none);
      });
      one.index = one.index ? VariableIndex{"", std::gcd(one.index->scale, scale)}
                            : VariableIndex{named == numbers.end() ? "" : named->text, scale};
      all.push_back(std::move(one));
    }
  };
  add(address.base, *address.index, address.scale);
  if (address.scale == 1) add(*address.index, address.base, 1);
  return all;
}

void ValueNames::add_objects(const Base& base, std::uint64_t size, std::vector<Object>& objects) {
  if (!base.is_address && !base.type.is_pointer()) return;
  const Type target = base.is_address ? base.type : base.type.target();
  const auto stride = static_cast<std::int64_t>(target.size());
  const std::string operand = as_operand(base.text);
  const std::size_t before = objects.size();
  const auto add = [&](std::string text, const Designator& part, unsigned cost) {
    cost += base.cost +
            cost_of_member * static_cast<unsigned>(std::ranges::count(part.text, '.') + (part.is_exact ? 0 : 4));
    // A variable may be said to live in the member that it was copied from.
    const bool is_whole_variable = base.is_address && part.text.empty();
    objects.push_back({{.text = std::move(text),
                        .type = part.type,
                        .scope = base.scope,
                        .cost = cost,
                        .is_variable = is_whole_variable && base.is_variable,
                        .is_parameter = is_whole_variable && base.is_parameter,
                        .is_part = !part.is_exact},
                       base.is_address ? CExpression() : CExpression(base),
                       base.offset,
                       base.index.has_value(),
                       cost < cost_of_cast,
                       part.record,
                       part.offset_in_record});
  };
  if (base.offset >= 0 && (base.offset < stride || !target.is_scalar())) {
    for (const Designator& part : members_at(target, static_cast<std::uint64_t>(base.offset), size, base.index))
      add(base.is_address              ? operand + part.text
          : part.text.starts_with('.') ? operand + "->" + part.text.substr(1)
          : part.text.empty()          ? "*" + operand
                                       : "(*" + operand + ")" + part.text,
          part, 0);
  }
  if (objects.size() != before || base.is_address) return;

  // After a structure, there is more often one that it is the start of than another of its kind.
  const bool steps_by_elements =
      stride != 0 && (base.index ? base.index->scale == 0 || target.size() % base.index->scale == 0
                                 : target.is_scalar() && size == target.size());
  if (steps_by_elements) {
    const std::int64_t inside = (base.offset % stride + stride) % stride;
    for (const Designator& part : members_at(target, static_cast<std::uint64_t>(inside), size))
      add(operand + subscript(base.index, target.size(), (base.offset - inside) / stride) + part.text, part,
          cost_of_load);
  }
  if (objects.size() != before) return;
  const std::string sum =
      fmt::format("{}{}{}", base.index ? " + ..." : "",
                  base.offset == 0  ? ""
                  : base.offset < 0 ? " - "
                                    : " + ",
                  base.offset == 0 ? ""
                                   : fmt::format("{:#x}", base.offset < 0 ? -static_cast<std::uint64_t>(base.offset)
                                                                          : static_cast<std::uint64_t>(base.offset)));
  add(fmt::format("*(u{} *){}", 8 * std::max<std::uint64_t>(size, 1),
                  sum.empty() ? operand : fmt::format("({}{}{})", stride > 1 ? "(void *)" : "", operand, sum)),
      {}, cost_of_cast);
}

std::vector<Object> ValueNames::objects_of(std::uint32_t instruction, const MemoryAccess& access, int depth) {
  std::vector<Object> objects;
  const SymbolicAddress& address = access.address;
  if (access.is_per_cpu) {
    const LinkAddress place{static_cast<std::uint64_t>(address.base.offset)};
    const auto is_it = [&](const Symbol& symbol) {
      return symbol.address == place && is_current_task(image_.symbols().name(symbol));
    };
    const bool reads_task =
        access.size == 8 && (address.base.is_constant() ? std::ranges::any_of(image_.symbols().nearest(place), is_it)
                                                        : is_current_task(flow_.instructions[instruction].import));
    if (const auto task = reads_task ? fetch_current_task(image_) : std::nullopt) return {{{"current", task->type}}};
  }
  for (const Base& base : bases_of(address, depth)) add_objects(base, access.size, objects);
  keep_best(objects);
  return objects;
}

std::vector<Object> ValueNames::accessed(std::uint32_t instruction, const MemoryAccess& access) {
  return at_instruction(instruction, [&] { return objects_of(instruction, access, 0); });
}

std::vector<Object> ValueNames::called(std::uint32_t instruction) {
  return at_instruction(instruction, [&] {
    const MicroOperations& operations = flow_.instructions[instruction].operations;
    if (operations.empty() || operations.back().opcode != Opcode::jump) return std::vector<Object>();
    const Definition jump{Kind::computed, static_cast<std::int16_t>(operations.size() - 1), instruction};
    const SsaForm::Use& target = values_.inputs_of(jump)[0];
    const Definition loaded = values_.load_of(target.value.term) ? target.value.term : target.definition;
    const auto load = values_.load_of(loaded);
    return load ? objects_of(loaded.instruction, *load, 0) : std::vector<Object>();
  });
}

std::vector<ValueName> ValueNames::names_of(std::uint32_t instruction, SymbolicValue value) {
  return at_instruction(instruction, [&] {
    std::vector<ValueName> names;
    for (const Base& base : bases_of(value, 0)) {
      std::vector<Object> objects;
      const bool is_itself = !base.is_address && base.offset == 0 && !base.index;
      is_itself ? names.push_back({base, base.text}) : add_objects(base, 0, objects);
      for (const Object& object : objects) {
        const std::string address = object.is_typed ? "&" + object.text : "";
        names.push_back(base.is_address
                            ? ValueName{{address, object.type.pointer(), object.scope, object.cost, value}, address}
                            : ValueName{base, address, false});
        names.back().cost = object.cost + cost_of_member;
      }
    }
    keep_best(names);
    return names;
  });
}

}  // namespace probeline
