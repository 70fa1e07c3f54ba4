#include "resolve/frames.h"

namespace probeline {
namespace {

void assign_from(const Position& position, std::uint32_t scope, SourceLine source, std::vector<Frame>& frames) {
  if (!position.unit) return frames.assign({{.function = position.symbol_name}});
  const Unit& unit = *position.unit;
  if (scope == none) return frames.assign({{position.symbol_name, std::string(unit.path(source.file)), source.line}});
  std::size_t count = 0;
  for (; scope != none; scope = unit.scopes[scope].parent) {
    Frame& frame = ++count <= frames.size() ? frames[count - 1] : frames.emplace_back();
    const Function& function = unit.function_of(scope);
    const bool is_plain = function.name.size != 0 && function.linkage_name.size == 0 && scope != position.real;
    is_plain ? frame.function.assign(unit.text(function.name)) : frame.function.assign(position.function_name(scope));
    frame.file = unit.path(source.file);
    frame.line = source.line;
    frame.inlined = unit.scopes[scope].is_inlined();
    source = unit.scopes[scope].call;
  }
  frames.resize(count);
}

}  // namespace

SourceLine line_at(const Position& position, std::uint32_t scope) {
  const auto rows = position.unit->rows_covering(position.described);
  for (auto row = rows.rbegin(); scope != none && row != rows.rend(); ++row) {
    if (position.unit->function_of(scope).owns(row->source())) return row->source();
  }
  return rows.empty() ? SourceLine{position.file(), 0} : rows.back().source();
}

void assign_frames(const Position& position, std::vector<Frame>& frames) {
  const std::uint32_t scope = position.innermost();
  assign_from(position, scope, position.unit ? line_at(position, scope) : SourceLine{}, frames);
}

std::vector<Frame> frames_of(const Position& position) {
  std::vector<Frame> frames;
  assign_frames(position, frames);
  return frames;
}

std::vector<Frame> frames_from(const Position& position, std::uint32_t scope, SourceLine source) {
  std::vector<Frame> frames;
  assign_from(position, scope, source, frames);
  return frames;
}

}  // namespace probeline
