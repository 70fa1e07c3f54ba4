#include "differences.h"

#include <algorithm>
#include <array>

#include "rules.h"
#include "text.h"

namespace audit {
namespace {

using Form = Spec::Form;

struct Evidence : Difference {
  const Symbol* symbol = facts.symbol_holding(address);
  const Body* body = facts.body_holding(address);
  bool only_perfs = perfs.contains(address);
  bool is_line_spec = spec.form == Form::file_line || spec.form == Form::function_line;

  [[nodiscard]] bool any_scope(auto test) const {
    return body != nullptr && std::any_of(body->begin(), body->end(), test);
  }
  [[nodiscard]] bool any_row(Row::Kind kind, auto test) const {
    const auto rows = facts.rows_at(address);
    return std::any_of(rows.begin(), rows.end(), [&](const Row& row) { return row.kind == kind && test(row.line); });
  }
  [[nodiscard]] bool is_asked(Line line) const { return asks_for(facts, spec, body, line); }
};

bool entry_padding(const Evidence& at) {
  if (at.is_line_spec || at.symbol == nullptr) return false;
  const Body* body = at.facts.body_holding(at.symbol->address);
  if (body == nullptr || body->front().entry <= at.symbol->address) return false;
  const Address from_symbol = at.symbol->address + at.spec.number;
  const Address from_entry = body->front().entry + at.spec.number;
  return at.ours.contains(from_symbol) && at.perfs.contains(from_entry) &&
         at.address == (at.only_perfs ? from_entry : from_symbol);
}

bool piece_as_entry(const Evidence& at) {
  return at.only_perfs && at.spec.form == Form::function && at.symbol != nullptr &&
         at.any_scope([&](const Scope& scope) {
           return scope.entry == at.address && scope.function->name == at.spec.function &&
                  (scope.parent == nullptr ? is_piece(*at.symbol) : is_piece(scope));
         });
}

bool is_offset_from_another_copy(const Evidence& at, Address address) {
  // Added to an instance's entry, the offset can lead into the next function.
  const Address entry = address - at.spec.number;
  const Body* body = at.facts.body_holding(entry);
  return body != nullptr && !at.ours.contains(address) &&
         std::any_of(body->begin(), body->end(), [&](const Scope& scope) {
           return scope.entry == entry && scope.function->name == before(at.spec.function, ".");
         });
}

bool symbol_widened(const Evidence& at) {
  if (at.spec.form != Form::offset && !contains(at.spec.function, ".")) return false;
  if (at.only_perfs) return is_offset_from_another_copy(at, at.address);
  // perf stops at the first copy that is too short for the offset, so the symbol that was typed may be missing.
  return at.spec.number != 0 && std::any_of(at.perfs.begin(), at.perfs.end(),
                                            [&](Address address) { return is_offset_from_another_copy(at, address); });
}

/// For code in the last segment, perf names the data symbol that lies a multiple of the segments' alignment away.
bool data_symbol(const Evidence& at) {
  constexpr Address segment_alignment = 0x200000;
  const auto is_slip = [&](Address perfs, Address ours) {
    return !at.perfs.contains(ours) && perfs % segment_alignment == ours % segment_alignment &&
           at.facts.symbol_holding(perfs) == nullptr && at.facts.body_holding(perfs) == nullptr;
  };
  const auto& others = at.only_perfs ? at.ours : at.perfs;
  return std::any_of(others.begin(), others.end(), [&](Address other) {
    return at.only_perfs ? is_slip(at.address, other) : is_slip(other, at.address);
  });
}

bool return_of_clone(const Evidence& at) {
  return !at.only_perfs && at.spec.form == Form::function_return && at.symbol != nullptr &&
         at.symbol->address == at.address && before(at.symbol->name, ".") == at.spec.function &&
         at.symbol->name != at.spec.function;
}

bool partial_file_name(const Evidence& at) {
  return at.only_perfs && at.spec.form == Form::file_line && at.any_row(Row::Kind::statement, [&](Line line) {
    return line.number == at.spec.number && line.file.ends_with(at.spec.file) && !at.is_asked(line);
  });
}

bool declaration_line(const Evidence& at) {
  return at.only_perfs && at.any_scope([&](const Scope& scope) {
    return scope.entry == at.address && at.is_asked(scope.function->declared);
  });
}

bool called_from_declaration(const Evidence& at) {
  return !at.only_perfs && at.spec.form == Form::function && at.any_scope([&](const Scope& scope) {
    return scope.entry == at.address && scope.function->name == at.spec.function &&
           scope.call == scope.function->declared;
  });
}

bool dead_body(const Evidence& at) { return at.only_perfs && at.body != nullptr && at.symbol == nullptr; }

struct Class {
  std::string_view name;
  bool (*applies)(const Evidence&);
};

constexpr std::array classes{
    Class{"entry-padding", entry_padding},
    Class{"piece-as-entry", piece_as_entry},
    Class{"symbol-widened", symbol_widened},
    Class{"return-of-clone", return_of_clone},
    Class{"partial-file-name", partial_file_name},
    Class{"declaration-line", declaration_line},
    Class{"dead-body", dead_body},
    Class{"data-symbol", data_symbol},
    Class{"called-from-declaration", called_from_declaration},
};

}  // namespace

std::string_view class_of(const Difference& difference) {
  const Evidence evidence{difference};
  for (const Class& candidate : classes) {
    if (candidate.applies(evidence)) return candidate.name;
  }
  return {};
}

}  // namespace audit
