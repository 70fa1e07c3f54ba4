#include "steps/stepper.h"

#include <algorithm>

#include "base/report.h"
#include "image/demangle.h"
#include "resolve/frames.h"
#include "resolve/line_scopes.h"
#include "resolve/points.h"
#include "statements/edge_probes.h"
#include "statements/near_source.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

constexpr std::size_t most_variables = 24;

/// How many calls down a scope is from the real function.
unsigned depth_of(const Unit& unit, std::uint32_t scope) {
  unsigned depth = 0;
  for (; scope != none && unit.scopes[scope].is_inlined(); scope = unit.scopes[scope].parent)
    depth += unit.scopes[scope].is_piece ? 0U : 1U;
  return depth;
}

/// The real function, and down to `depth` the functions of its own file that are inlined in it. A helper from a header
/// is part of the line that calls it.
std::vector<std::uint32_t> stepped_scopes(const MappedFunction& function, unsigned depth) {
  const std::uint32_t real = function.entry().real;
  if (real == none) return {};
  const Unit& unit = function.unit();
  std::vector<std::uint32_t> scopes{real};
  for (std::uint32_t scope = real + 1; scope < unit.scopes[real].end; ++scope) {
    if (!unit.scopes[scope].is_piece && depth_of(unit, scope) <= depth &&
        unit.function_of(scope).declaration.file == unit.function_of(real).declaration.file)
      scopes.push_back(scope);
  }
  return scopes;
}

/// The lines that the line table starts at an instruction, for a scope without a map.
std::vector<std::uint32_t> rows_at(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction) {
  const LinkAddress address = function.flow().instructions[instruction].address;
  std::vector<std::uint32_t> lines;
  for (const Row& row : function.unit().rows_in({address, address + 1})) {
    if (row.is_statement != 0 && scope_of_row(function.unit(), function.entry().real, row) == scope)
      lines.push_back(row.line);
  }
  return lines;
}

/// Each has its scope for a tag. A string would take more room than all the others together.
std::vector<Reading> plan_variables(MappedFunction& function, const std::vector<std::uint32_t>& scopes,
                                    std::uint32_t instruction) {
  std::vector<Reading> readings;
  const Position position = function.position_of(instruction);
  for (const std::uint32_t scope : scopes) {
    const ResolvedSite site{.position = position, .scope = scope, .view = Row::last_view - 1};
    auto variables = scope == position.real || position.unit->holds(scope, position.address)
                         ? VariablesAt::open(function.image(), site)
                         : fail(Error());
    for (const VariablesAt::Visible& local : variables ? variables->locals() : std::vector<VariablesAt::Visible>()) {
      if (!local.fetch.type.is_scalar() || readings.size() == most_variables || local.variable->name.starts_with("__"))
        continue;
      Reading reading = *plan_reading(local.fetch, {.name = std::string(local.variable->name)}, &function.image());
      reading.tag = scope;
      if (reading.shape == Reading::Shape::text) show_only_address(reading);
      if (availability(reading)) readings.push_back(std::move(reading));
    }
  }
  return readings;
}

/// Walks the path of one invocation. Probes give the time, and each span between two goes to the line that was running.
class Stepper {
 public:
  Stepper(Follower& follower, const CallLog& log, const Invocation& invocation, unsigned depth, unsigned deepest,
          SteppedCall& call)
      : follower_(follower),
        log_(log),
        invocation_(invocation),
        code_(invocation.function->code),
        depth_(depth),
        deepest_(deepest),
        call_(call),
        scopes_(stepped_scopes(code_, deepest - depth)),
        clock_(&log.entry_of(invocation).header) {
    for (const Value& argument : log.arguments_of(invocation))
      known_[{code_.entry().real, argument.name}] = argument.number;
  }

  /// `end` is the first event after it.
  void walk(const Event& end) {
    const std::vector<std::uint32_t>& instructions = invocation_.path.instructions;
    for (std::size_t position = 0; position < instructions.size(); ++position) {
      const std::uint32_t instruction = instructions[position];
      if (instruction == none) continue;
      const Event* event = log_.event_at(invocation_, position);
      if (event != nullptr) take_time(event->header);
      if (position > 0 && instructions[position - 1] != none) pass({instructions[position - 1], instruction});
      pass({Edge::anywhere, instruction});
      if (event != nullptr && scopes_.empty()) add_step(instruction);
      for (const std::uint32_t scope : event != nullptr ? std::span(scopes_) : std::span<std::uint32_t>())
        take_variables(*event, scope);
      if (invocation_.instruction_at(position).is_call() ||
          (invocation_.instruction_at(position).is_tail_call && position + 1 == instructions.size()))
        take_call(position, end);
    }
    take_time(end.header);
    if (instructions.back() != none) pass({instructions.back(), function_exit});
    for (std::string& caveat : log_.caveats_of(invocation_)) add_caveat(std::move(caveat));
    if (doubtful_.empty()) return;
    std::vector<std::string> lines;
    for (const std::uint32_t line : doubtful_) lines.push_back(std::to_string(line));
    add_caveat(fmt::format("The compiler left no sign of whether these lines of {} ran: {}.",
                           invocation_.function->name(), list_some(lines, 12)));
  }

 private:
  struct Ran {
    std::size_t index;  ///< Among the call's steps.
    std::uint32_t scope;
    const Statement* statement;
  };

  void add_caveat(std::string caveat) {
    if (std::ranges::count(call_.caveats, caveat) == 0) call_.caveats.push_back(std::move(caveat));
  }

  std::vector<std::uint32_t> statements_on(std::uint32_t scope, Edge edge) {
    const StatementMap& map = *code_.map_of(scope);
    for (std::uint32_t statement = 0; statement < map.edges.size(); ++statement) {
      const Statement& doubtful = (*code_.source_of(scope))[statement];
      if (is_shown(doubtful) && std::ranges::binary_search(map.edges[statement].doubtful, edge))
        doubtful_.insert(doubtful.line);
    }
    return map.passed.contains(edge) ? map.passed.at(edge) : std::vector<std::uint32_t>();
  }

  static bool is_shown(const Statement& statement) {
    using enum Statement::Kind;
    return statement.kind != outside && statement.kind != declaration && statement.kind != label &&
           statement.kind != header;
  }

  /// An inlined call that is under way ends before its caller goes on, and one that starts does so after.
  void pass(Edge edge) {
    std::vector<std::pair<std::uint32_t, std::vector<std::uint32_t>>> starting;
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (code_.map_of(*scope) == nullptr) {
        for (const std::uint32_t line :
             edge.from == Edge::anywhere ? rows_at(code_, *scope, edge.to) : std::vector<std::uint32_t>())
          add_line(*scope, line, nullptr);
        continue;
      }
      std::vector<std::uint32_t> statements = statements_on(*scope, edge);
      if (!statements.empty() && statements.front() == SourceGraph::header) {
        starting.emplace(starting.begin(), *scope, std::move(statements));
      } else {
        add_statements(*scope, statements);
      }
    }
    for (const auto& [scope, statements] : starting) add_statements(scope, statements);
  }

  void add_statements(std::uint32_t scope, const std::vector<std::uint32_t>& statements) {
    for (const std::uint32_t index : statements) {
      if (const Statement& statement = (*code_.source_of(scope))[index]; is_shown(statement))
        add_line(scope, statement.line, &statement);
    }
  }

  void add_line(std::uint32_t scope, std::uint32_t line, const Statement* statement) {
    const Unit& unit = code_.unit();
    const bool goes_on = !ran_.empty() && ran_.back().scope == scope &&
                         call_.steps[ran_.back().index].frame.line == line &&
                         (statement == nullptr || ran_.back().statement != statement);
    ran_.push_back({goes_on ? ran_.back().index : call_.steps.size(), scope, statement});
    current_[scope] = ran_.back().index;
    if (goes_on) return;
    const ResolvedSite site{code_.entry(), scope, {unit.function_of(scope).declaration.file, line}};
    call_.steps.push_back({frames_from(site.position, scope, site.source).front(), line_point_of(site),
                           std::string(trim(quoted_line(code_.image(), site.position, scope, site.source))),
                           depth_ + depth_of(unit, scope)});
  }

  /// Without lines, a step goes from one probe to the next, and `none` is its scope.
  void add_step(std::uint32_t instruction) {
    const ResolvedSite site{code_.position_of(instruction)};
    ran_.push_back({current_[none] = call_.steps.size(), none, nullptr});
    call_.steps.push_back({.frame = {site.position.symbol_name}, .point = line_point_of(site), .depth = depth_});
  }

  /// A prologue's time waits for the first line.
  void take_time(const EventHeader& now) {
    if (ran_.empty()) return;
    for (const std::uint32_t scope :
         scopes_.empty() ? std::vector{none}
                         : code_.unit().chain_to(running_scope_ != none ? running_scope_ : ran_.back().scope)) {
      if (!current_.contains(scope)) continue;
      call_.steps[current_[scope]].duration_ns += now.time_ns - clock_->time_ns;
      call_.steps[current_[scope]].off_cpu_ns += now.off_cpu_ns - clock_->off_cpu_ns;
    }
    clock_ = &now;
    running_scope_ = none;
  }

  /// A compiler may store a value some lines late. It is shown at the last line that assigns the variable, or else at
  /// the last that passes its address on.
  void take_variables(const Event& event, std::uint32_t scope) {
    for (Value& value : event.values(scope)) {
      if (value.kind == Value::Kind::unavailable) continue;
      const std::pair key(scope, value.name);
      if (known_.contains(key) && known_[key] == value.number) continue;
      const auto writer = std::find_if(ran_.rbegin(), ran_.rend(), [&](const Ran& ran) {
        if (ran.scope != scope || ran.statement == nullptr) return ran.scope == scope;
        return std::ranges::count(ran.statement->assigned(), value.name) != 0 ||
               ran.statement->takes_address_of(value.name);
      });
      // Without a writer, it holds what a later line will assign, or nothing yet.
      if (writer == ran_.rend() || is_being_written(*writer, value.name, event)) continue;
      std::vector<Value>& changed = call_.steps[writer->index].variables;
      if (std::ranges::count(changed, value.name, &Value::name) != 0) {
        known_.erase(key);  // That line has made its change, so this is a later line's.
        continue;
      }
      known_[key] = value.number;
      changed.push_back(std::move(value));
    }
  }

  /// A statement that is still running may have yet to store through the address, or to assign after its branches.
  bool is_being_written(const Ran& writer, std::string_view variable, const Event& event) const {
    const auto last =
        std::find_if(ran_.rbegin(), ran_.rend(), [&](const Ran& ran) { return ran.scope == writer.scope; });
    if (writer.statement == nullptr || &*last != &writer) return false;
    return writer.statement->takes_address_of(variable) ||
           (!writer.statement->decides() && code_.flow().instructions[event.site->instruction].is_decision());
  }

  void take_call(std::size_t position, const Event& end) {
    const Instruction& instruction = invocation_.instruction_at(position);
    if (instruction.callee == "__fentry__") return;
    const std::size_t next = invocation_.sighting_before(position) + 1;
    const Event& after = next < invocation_.events.size() ? log_.events[invocation_.events[next]] : end;
    const FollowedFunction* callee = follower_.callee_in(log_, invocation_, position);
    running_scope_ = site_of_instruction(code_, invocation_.path.instructions[position]).scope;
    while (running_scope_ != none && !current_.contains(running_scope_))
      running_scope_ = code_.unit().scopes[running_scope_].parent;
    const bool is_own_piece =
        callee != nullptr && callee->entry.position.is_in_piece && callee->name() == invocation_.function->name();

    const bool sees_result = &after == &end ? !instruction.is_call()
                                            : after.site->instruction == invocation_.path.instructions[position] + 1 &&
                                                  after.site->has_result();
    if (auto result = callee != nullptr && sees_result && current_.contains(running_scope_) && !is_own_piece
                          ? callee->show_result(after.header.value)
                          : std::nullopt) {
      result->name = callee->name();
      call_.steps[current_[running_scope_]].results.push_back(std::move(*result));
    }
    const unsigned depth =
        depth_ + (running_scope_ == none ? 0 : depth_of(code_.unit(), running_scope_)) + (is_own_piece ? 0 : 1);
    const Invocation* inner =
        callee != nullptr && depth <= deepest_ ? log_.started_by(invocation_, position, callee) : nullptr;
    if (inner == nullptr) return;
    // The lines of a piece are the function's own, so their time is not the calling line's too.
    if (is_own_piece) take_time(log_.entry_of(*inner).header);
    Stepper(follower_, log_, *inner, depth, deepest_, call_).walk(after);
    if (is_own_piece) clock_ = &after.header;
  }

  Follower& follower_;
  const CallLog& log_;
  const Invocation& invocation_;
  MappedFunction& code_;
  unsigned depth_, deepest_;
  SteppedCall& call_;
  std::vector<std::uint32_t> scopes_;
  const EventHeader* clock_;
  std::uint32_t running_scope_ = none;  ///< That of a call since the last event.
  std::vector<Ran> ran_;
  std::map<std::uint32_t, std::size_t> current_;                          ///< By scope, its last step.
  std::map<std::pair<std::uint32_t, std::string>, std::uint64_t> known_;  ///< By scope and name.
  std::set<std::uint32_t> doubtful_;
};

}  // namespace

void plan_steps(FollowedFunction& function, unsigned depth) {
  MappedFunction& code = function.code;
  const std::vector<std::uint32_t> scopes = stepped_scopes(code, depth);
  std::set<std::uint32_t> instructions;
  for (std::uint32_t instruction = 0; instruction < code.flow().instructions.size(); ++instruction) {
    const Instruction& at = code.flow().instructions[instruction];
    if (at.is_call() && at.callee != "__fentry__" && !at.next.empty()) instructions.insert(at.next.front());
    const auto starts_statement = [&](std::uint32_t scope) {
      const StatementMap* map = code.map_of(scope);
      return map != nullptr ? map->passed.contains({Edge::anywhere, instruction})
                            : !rows_at(code, scope, instruction).empty();
    };
    if (at.is_decision() || std::ranges::any_of(scopes, starts_statement)) instructions.insert(instruction);
  }
  for (const std::uint32_t instruction : instructions)
    function.wanted_instructions[instruction] = plan_variables(code, scopes, instruction);
}

std::vector<FollowedFunction*> callees_to_step(Follower& follower, const std::vector<FollowedFunction*>& roots,
                                               unsigned depth, std::size_t probes) {
  std::vector<std::pair<FollowedFunction*, unsigned>> found;
  std::size_t used = 0;
  for (FollowedFunction* root : roots) used += follower.cost_of(*found.emplace_back(root, 0).first);
  std::set<const FollowedFunction*> seen(roots.begin(), roots.end());
  std::vector<std::string> refused, too_many;
  for (std::size_t index = 0; index < found.size(); ++index) {
    const auto [caller, level] = found[index];
    for (std::uint32_t instruction = 0; instruction < caller->flow().instructions.size(); ++instruction) {
      const Instruction& call = caller->flow().instructions[instruction];
      const bool is_own_piece =
          is_piece_symbol(call.callee) && symbol_stem(call.callee) == symbol_stem(caller->entry.position.symbol_name);
      const bool is_wanted =
          (call.is_call() || call.is_tail_call) && !call.next.empty() && (level < depth || is_own_piece);
      FollowedFunction* callee = is_wanted ? follower.direct_callee(*caller, instruction) : nullptr;
      if (callee == nullptr || (callee->entry.scope == none && callee->image().debug) || !seen.insert(callee).second)
        continue;
      if (!callee->can_be_callee()) {
        refused.push_back(callee->name());
      } else if (used + follower.cost_of(*callee) > probes) {
        too_many.push_back(callee->name());
      } else {
        used += follower.cost_of(*found.emplace_back(callee, is_own_piece ? level : level + 1).first);
      }
    }
  }
  const Options& options = roots.front()->image().options();
  if (!refused.empty()) note(options, "No probe can follow the steps of {}.", list_some(refused, 6));
  if (!too_many.empty())
    warn(options, "The steps of {} are left out, to stay within {} probes.", list_some(too_many, 6), probes,
         Advice{"Allow more with", Control::max_probes});
  std::vector<FollowedFunction*> callees;
  for (const auto& [callee, level] : std::span(found).subspan(roots.size())) callees.push_back(callee);
  return callees;
}

SteppedCall steps_of(Follower& follower, const CallLog& log, unsigned depth) {
  const Invocation& root = log.root();
  const EventHeader& first = log.events.front().header;
  const EventHeader& last = log.events.back().header;
  SteppedCall call{root.function->name(),        log.task,
                   log.arguments_of(root),       root.function->show_result(last.value),
                   last.time_ns - first.time_ns, last.off_cpu_ns - first.off_cpu_ns};
  Stepper(follower, log, root, 0, depth, call).walk(log.events.back());
  return call;
}

}  // namespace probeline
