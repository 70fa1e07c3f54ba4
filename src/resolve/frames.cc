#include "resolve/frames.h"

namespace probeline {

SourceLine line_at(const Position& position, std::uint32_t scope) {
  const auto rows = position.unit->rows_covering(position.described);
  for (auto row = rows.rbegin(); scope != none && row != rows.rend(); ++row) {
    if (position.unit->function_of(scope).owns(row->source())) return row->source();
  }
  return rows.empty() ? SourceLine{position.file(), 0} : rows.back().source();
}

std::vector<Frame> frames_of(const Position& position) {
  if (!position.unit) return frames_from(position, none, {});
  const std::uint32_t scope = position.real == none ? none : position.innermost();
  return frames_from(position, scope, line_at(position, scope));
}

std::vector<Frame> frames_from(const Position& position, std::uint32_t scope, SourceLine source) {
  if (!position.unit) return {{.function = position.symbol_name}};
  const Unit& unit = *position.unit;
  if (scope == none) return {{position.symbol_name, std::string(unit.path(source.file)), source.line}};
  std::vector<Frame> frames;
  frames.reserve(4);
  for (; scope != none; scope = unit.scopes[scope].parent) {
    frames.push_back({position.function_name(scope), std::string(unit.path(source.file)), source.line,
                      unit.scopes[scope].is_inlined()});
    source = unit.scopes[scope].call;
  }
  return frames;
}

}  // namespace probeline
