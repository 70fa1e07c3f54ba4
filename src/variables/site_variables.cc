#include "variables/site_variables.h"

#include <set>

#include "base/report.h"
#include "code/instructions.h"
#include "dwarf/variables.h"
#include "variables/evaluation.h"
#include "variables/globals.h"

namespace probeline {
namespace {

Fetch out_of_scope(const Variable& variable) {
  return {variable.type(),
          missing_storage(
              make_error(ErrorKind::optimized_out, "it is declared at line {}, and not in scope here", variable.line))};
}

/// Even a small structure may come back in a floating-point register if it has one.
bool has_floating_part(const Type& type, int depth = 0) {
  if (depth > deepest_nesting || type.kind() == Type::Kind::floating) return true;
  if (type.kind() == Type::Kind::array) return has_floating_part(type.target(), depth + 1);
  return std::ranges::any_of(type.members(),
                             [&](const Member& member) { return has_floating_part(member.type, depth + 1); });
}

}  // namespace

VariablesAt::VariablesAt(OpenImage& image, const ResolvedSite& site, std::vector<Level> levels, Vantage vantage)
    : image_(&image),
      site_(&site),
      levels_(std::move(levels)),
      frame_(image, site.position, levels_.empty() ? nullptr : levels_.back().locals),
      vantage_(vantage) {
  frame_.catches_entry_values = vantage != Vantage::site;
  // Whoever types FUNC+OFF means the variables of FUNC, and cannot see what happens to be inlined there.
  if (is_by_offset() && !levels_.empty()) std::rotate(levels_.begin(), levels_.end() - 1, levels_.end());
}

Result<VariablesAt> VariablesAt::open(OpenImage& image, const ResolvedSite& site, Vantage vantage) {
  if (!image.debug) {
    const Locals* parameters = TRY(image.locals(site.position, none));
    if (site.position.is_at_entry()) return VariablesAt(image, site, {{none, parameters, 0}}, vantage);
    return fail(ErrorKind::no_data, "BTF tells where the parameters of {} are only at its entry. {}",
                site.position.symbol_name, image.no_debug);
  }
  VariableReader& reader = *TRY(image.variables());
  std::vector<Level> levels;
  SourceLine source = site.source;
  // An offset stands for an instruction, which the scheduler may have moved far from its line.
  bool trusts_line = site.view != Row::last_view;
  for (std::uint32_t scope = site.scope; scope != none; trusts_line = true) {
    const Unit& unit = *site.position.unit;
    const Scope& entry = unit.scopes[scope];
    levels.push_back({scope, TRY(reader.locals(unit, scope)),
                      trusts_line && unit.function_of(scope).owns(source) ? source.line : 0});
    source = entry.call;
    scope = entry.parent;
  }
  return VariablesAt(image, site, std::move(levels), vantage);
}

LocationView VariablesAt::view_for(const Variable& variable) const {
  const Position& position = site_->position;
  const LocationView view{position.described, position.described == position.address ? site_->view : 0};
  if (!variable.is_parameter || !position.is_at_entry() || site_->scope != position.real ||
      !variable.locations().is_list)
    return view;
  // Clang starts a parameter's list after the call to ftrace's hook, which leaves the registers as they are.
  const auto& ranges = variable.locations().ranges;
  const LocationView after_hook{after_ftrace_hook(*image_, *position.symbol), 0};
  return !ranges.empty() && ranges.front().from == after_hook && view < after_hook ? after_hook : view;
}

Fetch VariablesAt::fetch_local(const Level& level, const Variable& variable) {
  if (variable.is_declaration) return fetch_global(*image_, variable);
  Fetch fetch = locate(level, variable);
  if (leads_to_characters(fetch.type)) fetch.extent = extent_of(level, variable, fetch);
  return fetch;
}

Extent VariablesAt::extent_of(const Level& level, const Variable& variable, const Fetch& fetch) {
  std::vector<const Variable*> neighbours;
  for (const Variable& other : level.locals->variables) {
    if (other.is_parameter || !variable.is_parameter) neighbours.push_back(&other);
  }
  std::ranges::stable_sort(neighbours, {}, &Variable::order);
  std::vector<Declared> declared;
  for (const Variable* other : neighbours) declared.push_back({other->name, other->type()});
  const auto index = static_cast<std::size_t>(std::ranges::find(neighbours, &variable) - neighbours.begin());
  if (!variable.is_parameter) return extent_of_local(declared, index);
  // A tracepoint only looks at its arguments.
  if (vantage_ == Vantage::tracepoint) declared[index].points_to_constant = true;

  const Declared function{level.locals->function.name, level.locals->function.type()};
  const bool is_real = level.scope == site_->position.real;
  if (vantage_ >= Vantage::function_return || (site_->is_entry && level.scope == site_->scope) ||
      (is_real && site_->position.is_at_entry())) {
    Extent extent = extent_of_parameter(function, declared, index, [&](std::size_t other) {
      Fetch length = locate(level, *neighbours[other]);
      if (auto passed = vantage_ < Vantage::function_return ? by_convention(*neighbours[other]) : std::nullopt)
        length.storage = std::move(*passed);
      return value_of(length).value_or(nullptr);
    });
    // An inlined copy has no result of its own, and a clone may have lost it.
    const bool has_result = is_real && symbol_stem(site_->position.symbol_name) == site_->position.symbol_name;
    return extent.kind != Extent::Kind::output || has_result ? extent : Extent{};
  }
  // Further on, the function may have changed its pointer and not yet its length. Only what it was given is certain.
  const auto passed = [&](std::size_t other) { return is_real ? frame_.passed_value(*neighbours[other]) : nullptr; };
  const Extent given = extent_of_parameter(function, declared, index, passed);
  return given.length ? rest_of(given, passed(index), value_of(fetch).value_or(nullptr)) : given;
}

Fetch VariablesAt::locate(const Level& level, const Variable& variable) {
  Fetch fetch{variable.type(), frame_.storage_of(variable, view_for(variable))};
  if (level.scope == site_->scope && std::ranges::count(site_->unsettled, variable.name) != 0)
    fetch.storage = missing_storage(
        make_error(ErrorKind::optimized_out,
                   "the line has no instruction of its own, and a statement next to it changes the variable"));
  if (level.scope == site_->scope && site_->precedes_entry && variable.is_parameter && !variable.locations().is_list &&
      !fetch.storage.empty() && fetch.storage.front().kind == Piece::Kind::memory)
    fetch.storage = missing_storage(make_error(ErrorKind::optimized_out, "the inlined call has not stored it yet"));
  if (level.scope == site_->position.real && frame_.awaits_prologue(variable, fetch.storage))
    fetch.storage =
        missing_storage(make_error(ErrorKind::optimized_out, "the function's prologue has not stored it yet"));
  if (variable.is_parameter && site_->is_entry && level.scope == site_->position.real &&
      has_taken_another_register(level, variable, fetch))
    fetch.storage = missing_storage(
        make_error(ErrorKind::optimized_out,
                   "the compiler describes only the value that the function's first lines assign to it"));
  if (vantage_ >= Vantage::function_return) fetch.storage = seen_from_afar(variable, std::move(fetch.storage));
  return fetch;
}

Storage VariablesAt::seen_from_afar(const Variable& variable, Storage storage) {
  const auto gone = [](std::string_view why) {
    return missing_storage(make_error(ErrorKind::optimized_out, "{}", why));
  };
  if (!variable.is_parameter)
    return registers_in(storage.front().expression) == 0 && storage.front().kind == Piece::Kind::memory
               ? storage
               : gone("it is a local, and this is outside its function");
  if (vantage_ == Vantage::tracepoint) {
    const auto is_earlier = [&](const Variable& other) {
      return other.is_parameter && std::pair(other.order, other.id) < std::pair(variable.order, variable.id);
    };
    const auto place = static_cast<std::uint64_t>(std::ranges::count_if(levels_.front().locals->variables, is_earlier));
    return place == 0 ? gone("it is not the tracepoint's")
                      : Storage{{Piece::Kind::value, leaf(Operation::tracepoint_argument, place - 1)}};
  }
  if (auto passed = by_convention(variable)) storage = std::move(*passed);
  // Once a function has returned, the stack pointer is what its frame's address was.
  for (Piece& piece : storage) {
    if (piece.kind == Piece::Kind::missing) continue;
    if (piece.kind != Piece::Kind::value || piece.expression->operation != Operation::read_register ||
        !frame_.can_catch(piece.expression->number))
      return gone("it was not passed in a register that can be kept for the return");
    piece.expression = caught_at_entry(piece.expression->number, read_register(image_->arch->stack_pointer));
  }
  return storage;
}

// Unoptimized code describes its parameters where the prologue will put them, and keeps to the calling convention.
std::optional<Storage> VariablesAt::by_convention(const Variable& parameter) {
  // The room for a structure that it returns may be passed first.
  if (!is_before_prologue() || levels_.front().locals->has_unnamed_parameter ||
      levels_.front().locals->function.type().kind() == Type::Kind::record)
    return std::nullopt;
  auto registers = image_->arch->argument_registers;
  for (const Variable& other : levels_.front().locals->variables) {
    if (!other.is_parameter) continue;
    const Type type = other.type();
    if (registers.empty() || !type.is_scalar() || type.size() > 8) break;
    if (type.kind() == Type::Kind::floating) continue;
    if (&other == &parameter) return Storage{{Piece::Kind::value, read_register(registers.front())}};
    registers = registers.subspan(1);
  }
  return std::nullopt;
}

Result<Fetch> VariablesAt::returned_value() {
  if (vantage_ != Vantage::function_return || levels_.empty())
    return fail(ErrorKind::invalid, "$retval is there only at a return. Probe FUNC%return.");
  const auto result = result_of(levels_.front().locals->function, *image_->arch);
  if (!result) return fail(ErrorKind::invalid, "$retval cannot be read: {}.", result.error());
  return result;
}

// Clang has no views. Where `a = b` takes no instruction, it says that `a` is in the register of `b` from the entry on.
bool VariablesAt::has_taken_another_register(const Level& level, const Variable& parameter, const Fetch& fetch) {
  const auto register_of = [](const Storage& storage) {
    const Piece& piece = storage.front();
    return piece.kind == Piece::Kind::value && piece.expression->operation == Operation::read_register
               ? piece.expression->number
               : UINT64_MAX;
  };
  if (register_of(fetch.storage) == UINT64_MAX || !parameter.locations().is_list || parameter.locations().has_views)
    return false;
  return std::ranges::any_of(level.locals->variables, [&](const Variable& other) {
    return other.is_parameter && &other != &parameter &&
           register_of(frame_.storage_of(other, view_for(other))) == register_of(fetch.storage);
  });
}

std::uint32_t VariablesAt::last_line_of(const Level& level, const Block& block) const {
  const Unit& unit = *site_->position.unit;
  std::uint32_t last = block.last_call_line;
  for (const Range& range : block.ranges) {
    const auto rows = unit.rows_in(range);
    for (const Row& row : rows) {
      const bool is_in_force = &row == &rows.back() || (&row)[1].address != row.address;
      if (is_in_force && unit.function_of(level.scope).owns(row.source())) last = std::max(last, row.line);
    }
  }
  return last;
}

// DWARF gives a block's addresses, and no lines. A statement's address can lie in a block that its line is not in, and
// the other way round. So a variable is surely in scope only where both agree, and a guess never picks between two.
std::optional<VariablesAt::Visible> VariablesAt::find_local(const Level& level, std::string_view name) {
  const Variable* sure = nullptr;
  std::vector<const Variable*> doubtful;
  const auto depth_of = [&](const Variable* variable) { return level.locals->blocks[variable->block].depth; };
  for (const Variable& variable : level.locals->variables) {
    if (variable.name != name || (!variable.is_parameter && level.line != 0 && variable.line > level.line)) continue;
    const Block& block = level.locals->blocks[variable.block];
    const bool by_address = block.depth == 0 || std::ranges::any_of(block.ranges, [&](const Range& range) {
                              return range.holds(site_->position.described);
                            });
    const bool by_line = block.depth == 0 || level.line == 0
                             ? by_address
                             : block.ranges.empty() || level.line <= last_line_of(level, block);
    if (by_address != by_line) doubtful.push_back(&variable);
    if (by_address && by_line && (sure == nullptr || depth_of(&variable) > depth_of(sure))) sure = &variable;
  }
  std::erase_if(doubtful,
                [&](const Variable* variable) { return sure != nullptr && depth_of(variable) <= depth_of(sure); });
  const Variable* chosen = sure != nullptr || doubtful.empty() ? sure : doubtful.front();
  if (chosen == nullptr) return std::nullopt;
  Visible visible{chosen, fetch_local(level, *chosen)};
  if (doubtful.size() + (sure != nullptr ? 1 : 0) > 1)
    visible.fetch.storage = missing_storage(
        make_error(ErrorKind::optimized_out,
                   "the function has several of that name, and DWARF does not tell which is in scope here"));
  return visible;
}

Result<std::optional<VariablesAt::Visible>> VariablesAt::find_in_unit(std::string_view name) {
  if (!site_->position.unit) return std::nullopt;
  const auto [first, last] = TRY(TRY(image_->variables())->file_scope(site_->position.unit->offset))->equal_range(name);
  // A definition before a declaration; after LTO, one of the function's own source file before the others.
  const auto rank = [&](const Variable& variable) {
    return std::pair(!variable.is_declaration,
                     !levels_.empty() && variable.source_unit == levels_.front().locals->function.source_unit);
  };
  const Variable* best = nullptr;
  bool is_tied = false;
  for (auto entry = first; entry != last; ++entry) {
    if (best != nullptr && rank(entry->second) < rank(*best)) continue;
    is_tied = best != nullptr && rank(entry->second) == rank(*best) && !best->is_declaration;
    best = &entry->second;
  }
  if (best == nullptr) return std::nullopt;
  Visible visible{best, fetch_global(*image_, *best), true};
  if (is_tied)
    visible.fetch.storage = missing_storage(
        make_error(ErrorKind::optimized_out, "several namespaces or files have a variable of that name"));
  return visible;
}

Failure VariablesAt::explain_unknown(const std::string& name) {
  std::string reason;
  SimilarNames similar(name);
  std::vector<std::string> names;
  for (const Visible& visible : locals()) names.emplace_back(visible.variable->name);
  for (const Level& level : levels_) {
    for (const Variable& variable : level.locals->variables) similar.consider(variable.name);
  }
  if (levels_.empty()) reason = "The debug information describes no function here.";
  if (reason.empty()) reason = similar.suggestion();
  if (reason.empty())
    reason = names.empty() ? "It has no variables here." : fmt::format("It has {}.", list_some(names, 12));
  if (!image_->debug) reason += " BTF knows only parameters; other variables take the debug package.";
  return fail(ErrorKind::not_found, "Failed to find '{}' in this function.", name,
              advice("That is {}. {}", site_->function_name(), reason));
}

Result<std::optional<VariablesAt::Visible>> VariablesAt::find_visible(std::string_view name) {
  for (const Level& level : levels_) {
    if (auto local = find_local(level, name)) return local;
    if (&level != levels_.data()) continue;
    if (is_by_offset()) {
      const auto own = std::ranges::find(level.locals->variables, name, &Variable::name);
      if (own != level.locals->variables.end() && own->block == 0) return Visible{&*own, out_of_scope(*own)};
      continue;
    }
    if (auto global = TRY(find_in_unit(name))) return global;
  }
  return find_in_unit(name);
}

Result<Fetch> VariablesAt::find(const std::string& name) {
  if (name == "$retval") return returned_value();
  if (const auto visible = TRY(find_visible(name))) return visible->fetch;
  for (const Level& level : levels_) {
    const auto other = std::ranges::find(level.locals->variables, name, &Variable::name);
    if (other != level.locals->variables.end()) return out_of_scope(*other);
  }
  if (auto task = name == "current" ? fetch_current_task(*image_) : std::nullopt) return *task;
  if (auto global = TRY(find_global(*image_, name))) return *global;
  return explain_unknown(name);
}

Result<Fetch> VariablesAt::fetch(const Argument& argument) {
  return evaluate_argument(
      argument, [this](const std::string& name) { return find(name); }, declarations());
}

Declarations VariablesAt::declarations() const {
  return {*image_, site_->position.unit ? std::optional(site_->position.unit->offset) : std::nullopt};
}

std::vector<VariablesAt::Visible> VariablesAt::locals(const std::function<bool(const Variable&)>& is_wanted) {
  std::vector<Visible> visible;
  if (levels_.empty()) return visible;
  std::set<std::string_view> seen;
  for (const Variable& variable : levels_.front().locals->variables) {
    const bool is_there = vantage_ < Vantage::function_return || (variable.is_parameter && variable.name != "__data");
    if (!is_there || variable.is_declaration || !seen.insert(variable.name).second) continue;
    if (is_wanted && !is_wanted(variable)) continue;
    if (auto found = find_local(levels_.front(), variable.name)) visible.push_back(std::move(*found));
  }
  // GCC lists the parameters of an inlined copy backwards.
  std::ranges::stable_sort(
      visible, {}, [](const Visible& one) { return std::pair(!one.variable->is_parameter, one.variable->order); });
  return visible;
}

Result<std::vector<VariablesAt::Visible>> VariablesAt::all_locals() {
  std::vector<Visible> all;
  std::set<std::string_view> seen;
  for (const Level& level : levels_) {
    for (const Variable& variable : level.locals->variables) {
      if (variable.is_declaration || !seen.insert(variable.name).second) continue;
      auto found = TRY(find_visible(variable.name));
      if (found && !found->is_global) all.push_back(std::move(*found));
      if (!found && &level == levels_.data() && level.locals->blocks[variable.block].depth <= 1)
        all.push_back({&variable, out_of_scope(variable)});
    }
  }
  return all;
}

Result<std::vector<VariablesAt::Visible>> VariablesAt::file_scope() {
  std::vector<Visible> visible;
  if (!site_->position.unit) return visible;
  std::string_view previous;
  for (const auto& [name, variable] : *TRY(TRY(image_->variables())->file_scope(site_->position.unit->offset))) {
    if (std::exchange(previous, name) == name) continue;
    if (auto found = TRY(find_visible(name)); found && found->is_global) visible.push_back(std::move(*found));
  }
  return visible;
}

bool VariablesAt::is_before_prologue() {
  if (levels_.size() != 1 || !site_->position.is_at_entry() || !frame_.keeps_parameters_in_frame()) return false;
  return std::ranges::any_of(levels_.front().locals->variables, [&](const Variable& variable) {
    return frame_.awaits_prologue(variable, frame_.storage_of(variable, view_for(variable)));
  });
}

Result<Fetch> result_of(const Variable& function, const Arch& arch) {
  const Type type = function.type();
  if (type.kind() == Type::Kind::nothing) return fail(ErrorKind::optimized_out, "the function returns nothing");
  if (type.size() > 8 || has_floating_part(type))
    return fail(ErrorKind::unsupported, "a {} is not returned in one general register", type.name());
  Fetch fetch = computed(type, read_register(arch.return_register));
  if (leads_to_characters(fetch.type)) fetch.extent = extent_of_result({function.name, fetch.type});
  return fetch;
}

Result<void> skip_prologues(OpenImage& image, const Spec& spec, Sites& sites) {
  const Place::Kind kind = spec.place.kind;
  if (kind == Place::Kind::offset || kind == Place::Kind::address || kind == Place::Kind::tracepoint ||
      spec.place.is_return)
    return {};
  for (ResolvedSite& site : sites) {
    const auto body =
        TRY(VariablesAt::open(image, site)).is_before_prologue() ? prologue_end(site.position) : std::nullopt;
    if (!body) continue;
    note(image.options(),
         "{} is not optimized, so its parameters are in place only after its prologue. The probe is at +{}.",
         site.position.symbol_name, *body - site.position.symbol->address);
    site.position.address = site.position.described = *body;
  }
  return {};
}

}  // namespace probeline
