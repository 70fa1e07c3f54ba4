// The real function is known first, then the inline scopes, and only then is a row chosen, by the scope that owns it.
// The other way round, a row of an inlined header gets subtracted from the caller's first line: `schedule:-6751`.
#include "resolve/points.h"

#include "base/text.h"
#include "resolve/frames.h"
#include "resolve/line_scopes.h"
#include "resolve/source_lines.h"
#include "spec/event_name.h"
#include "spec/spec.h"

namespace probeline {
namespace {

struct OwnedLine {
  std::uint32_t scope;
  SourceLine source;
};
using Found = std::optional<OwnedLine>;

class LineRules {
 public:
  explicit LineRules(const Position& position) : position_(position), unit_(*position.unit) {
    chain_ = unit_.chain_to(position.innermost());
    for (const Row& row : unit_.rows_in(here())) {
      if (row.is_statement != 0 && row.line != 0 && row.file != Row::no_file) last_row_first_.push_back(row.source());
    }
    std::ranges::reverse(last_row_first_);
  }

  Found named_by_event(std::string_view event) const {
    const auto named = parse_line_event(event);
    if (!named || chain_.empty()) return std::nullopt;
    for (std::uint32_t scope = position_.real; scope < unit_.scopes[position_.real].end; ++scope) {
      const Function& function = unit_.function_of(scope);
      const bool is_named = named->names(position_.function_name(scope)) ||
                            (scope == position_.real && named->names(position_.symbol_name));
      const SourceLine asked{function.declaration.file, function.declaration.line + named->line_offset};
      if (is_named && !line_starts(unit_, here(), unit_.scopes[scope].function, [&](SourceLine line) {
                         return line == asked;
                       }).empty()) {
        return OwnedLine{scope, asked};
      }
    }
    return std::nullopt;
  }

  Found call_of_entered_instance() const {
    for (const std::uint32_t index : chain_) {
      const Scope& scope = unit_.scopes[index];
      const bool is_entered =
          scope.is_inlined() && scope.has_entry && !scope.is_piece && scope.entry == position_.address;
      if (is_entered && unit_.function_of(scope.parent).owns(scope.call)) return OwnedLine{scope.parent, scope.call};
    }
    return std::nullopt;
  }

  Found row_of_chain() const {
    for (auto scope = chain_.rbegin(); scope != chain_.rend(); ++scope) {
      if (const Found found = last_row_of(*scope)) return found;
    }
    return std::nullopt;
  }

  Found row_of_nearest_instance() const {
    Found nearest;
    if (chain_.empty()) return nearest;
    const auto distance = [&](const Found& found) { return distance_to(unit_, found->scope, position_.address); };
    for (std::uint32_t scope = position_.real; scope < unit_.scopes[position_.real].end; ++scope) {
      if (const Found found = last_row_of(scope); found && (!nearest || distance(found) <= distance(nearest)))
        nearest = found;
    }
    return nearest;
  }

  std::optional<SourceLine> row_of_no_function() const {
    for (const SourceLine row : last_row_first_) {
      if (std::ranges::none_of(unit_.functions, [&](const Function& function) { return function.owns(row); }))
        return row;
    }
    return std::nullopt;
  }

 private:
  Range here() const { return {position_.address, position_.address + 1}; }

  Found last_row_of(std::uint32_t scope) const {
    for (const SourceLine row : last_row_first_) {
      if (unit_.function_of(scope).owns(row)) return OwnedLine{scope, row};
    }
    return std::nullopt;
  }

  const Position& position_;
  const Unit& unit_;
  std::vector<std::uint32_t> chain_;
  std::vector<SourceLine> last_row_first_;
};

/// perf keeps the last 30 characters, less the folder that they cut into.
std::string_view shorten_like_perf(std::string_view path) {
  constexpr std::size_t longest = 30;
  if (path.size() <= longest) return path;
  path = path.substr(path.size() - longest);
  return path.substr(path.find('/') + 1);
}

}  // namespace

Point point_of(const Position& position, std::string_view event) {
  Point point{.kind = position.is_at_entry() ? Point::Kind::entry : Point::Kind::bytes,
              .function = position.function_name(position.real),
              .symbol = position.symbol_name,
              .offset = position.offset()};
  if (!position.unit) return point;
  const Unit& unit = *position.unit;
  point.file = unit.path(position.file());
  if (point.kind == Point::Kind::entry && position.real != none)
    point.line = unit.function_of(position.real).declaration.line;

  const LineRules rules(position);
  Found found = rules.named_by_event(event);                     // a
  if (!found && point.kind == Point::Kind::entry) return point;  // b
  if (!found) found = rules.call_of_entered_instance();          // c
  if (!found) found = rules.row_of_chain();                      // d
  if (!found) found = rules.row_of_nearest_instance();           // e
  if (found) {
    point.kind = Point::Kind::line;
    point.function = position.function_name(found->scope);
    point.file = unit.path(found->source.file);
    point.line = found->source.line;
    point.line_offset = point.line - unit.function_of(found->scope).declaration.line;
  } else if (const auto row = rules.row_of_no_function()) {  // f
    point.kind = Point::Kind::file_line;
    point.file = unit.path(row->file);
    point.line = row->line;
  }
  return point;  // g
}

std::string to_string(const Point& point, Style style) {
  const bool is_perf = style == Style::perf;
  const auto name = [&](const std::string& function) { return is_perf ? function : quote_function(function); };
  const std::string at_file =
      point.file.empty() ? "" : fmt::format("@{}", is_perf ? shorten_like_perf(point.file) : quote_file(point.file));
  if (point.kind == Point::Kind::file_line) return fmt::format("{}:{}", at_file, point.line);
  if (point.kind == Point::Kind::entry)
    return fmt::format("{}{}{}", name(point.function), point.is_return ? "%return" : "", at_file);
  // To perf, `f:0` is the entry.
  if (point.kind == Point::Kind::line && !(is_perf && point.line_offset == 0)) {
    return fmt::format("{}:{}{}{}", name(point.function), is_perf ? "" : "+", point.line_offset, at_file);
  }
  const std::string offset = point.offset == 0 && (is_perf || point.is_return) ? "" : fmt::format("+{}", point.offset);
  return fmt::format("{}{}{}{}", name(point.symbol), offset, point.is_return ? "%return" : "", at_file);
}

Point line_point_of(const ResolvedSite& site) {
  const Position& position = site.position;
  Point point{.function = site.function_name(), .symbol = position.symbol_name, .offset = position.offset()};
  if (site.scope == none || site.source.line == 0) return point;
  const Function& function = position.unit->function_of(site.scope);
  point.kind = function.owns(site.source) ? Point::Kind::line : Point::Kind::file_line;
  point.file = position.unit->path(site.source.file);
  point.line = site.source.line;
  point.line_offset = function.owns(site.source) ? site.source.line - function.declaration.line : 0;
  return point;
}

Decision decision_of(OpenImage& image, const ResolvedSite& site) {
  Decision decision{line_point_of(site), frames_from(site.position, site.scope, site.source)};
  if (site.scope != none && site.source.line != 0)
    decision.source = trim(source_text(image, *site.position.unit, site.scope, site.source));
  return decision;
}

}  // namespace probeline
