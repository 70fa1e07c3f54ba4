#include "session/cover_subjects.h"

#include "base/report.h"
#include "spec/unified_diff.h"

namespace probeline {
namespace {

using Lines = std::set<std::uint32_t>;

struct FileInImage {
  OpenImage* image;
  std::vector<Selection> selections;
};

Result<FileInImage> find_file(Workspace& workspace, const Target& target, const std::string& file) {
  OpenImage* image = TRY(workspace.images_with(target, "", file)).front();
  FileInImage found{image, TRY(select_files(*image, file))};
  if (found.selections.empty()) return fail(ErrorKind::not_found, "No code of {} is in {}.", file, image->name);
  return found;
}

/// The names of the functions that have code, and may have one of the lines.
std::set<std::string> functions_in(const FileInImage& file, const std::optional<Lines>& lines) {
  std::set<std::string> names;
  for (const Selection& selection : file.selections) {
    for (const Function& function : selection.unit->functions) {
      if (std::ranges::count(selection.files, function.declaration.file) == 0) continue;
      const auto next = lines ? lines->lower_bound(function.declaration.line) : Lines::const_iterator();
      if (!lines || (next != lines->end() && *next < function.end_line))
        names.insert(function_name(*selection.unit, function));
    }
  }
  return names;
}

/// A line that only continues a statement runs with that.
Lines with_their_statements(const SourceFunction& function, Lines lines) {
  for (std::uint32_t index = SourceGraph::header + 1; function.source != nullptr && index < function.source->size();
       ++index) {
    const Statement& statement = (*function.source)[index];
    if (statement.tokens.empty()) continue;
    const auto next = lines.lower_bound(statement.tokens.front().start.line);
    if (next != lines.end() && *next <= statement.tokens.back().start.line) lines.insert(statement.line);
  }
  return lines;
}

Result<std::vector<CoverSubject>> subjects_in_file(Workspace& workspace, const Request& file, const FileInImage& found,
                                                   const std::optional<Lines>& lines, const TraceScope& scope,
                                                   const ProbeOptions& options, MappedFunctions& mapped) {
  const std::set<std::string> names = functions_in(found, lines);
  const std::size_t allowed = options.max_probes * probes_per_allowed_site;
  if (names.size() > allowed)
    return fail(ErrorKind::too_many, "{} has {} functions, which takes over {} probes.", file.spec, names.size(),
                allowed, advice("Narrow it down, as with FILE:FIRST-LAST."),
                Advice{"Or allow more with", Control::max_probes, "N"});
  std::vector<CoverSubject> subjects;
  std::vector<std::string> left_out;
  for (const std::string& name : names) {
    auto functions = live_source_functions(
        workspace, {file.target, fmt::format("{}@{}", quote_function(name), file.spec)}, scope, options, mapped);
    const ErrorKind kind = functions ? ErrorKind() : functions.error().kind;
    if (!functions &&
        (kind == ErrorKind::all_sites_refused || kind == ErrorKind::no_data || kind == ErrorKind::not_found)) {
      left_out.push_back(name);
      continue;
    }
    for (SourceFunction& function : TRY(std::move(functions))) {
      const auto own = lines ? std::optional(with_their_statements(function, *lines)) : std::nullopt;
      subjects.push_back({std::move(function), own, lines.has_value()});
    }
  }
  if (!left_out.empty())
    warn(workspace.options(), "Nothing is known of {} in {}: there is no code that a probe can go into.",
         list_some(left_out, 6), file.spec);
  return subjects;
}

/// `f.part.0` is a function.
bool names_file(const LineRange& range) {
  const std::string_view extension = std::string_view(range.file).substr(range.file.rfind('.') + 1);
  return range.function.empty() && !is_glob(range.file) &&
         (contains(range.file, "/") || std::ranges::count(split("c h cc cpp cxx hpp S rs go"), extension) != 0);
}

}  // namespace

Result<std::vector<CoverSubject>> subjects_of_request(Workspace& workspace, const Request& request,
                                                      const TraceScope& scope, const ProbeOptions& options,
                                                      MappedFunctions& mapped) {
  constexpr std::uint32_t longest_file = 1 << 20;
  const auto range = parse_line_range(request.spec);
  if (!range || !names_file(*range) || contains(request.spec, "@")) {
    std::vector<CoverSubject> subjects;
    for (SourceFunction& function : TRY(live_source_functions(workspace, request, scope, options, mapped)))
      subjects.push_back({std::move(function), std::nullopt, !is_glob(before_any(request.spec, "@"))});
    return subjects;
  }
  std::optional<Lines> lines;
  if (range->start != 0) lines.emplace();
  for (std::uint32_t line = range->start; lines && line <= std::min(range->end.value_or(range->start), longest_file);
       ++line)
    lines->insert(lines->end(), line);
  auto subjects =
      TRY(subjects_in_file(workspace, {request.target, range->file},
                           TRY(find_file(workspace, request.target, range->file)), lines, scope, options, mapped));
  if (subjects.empty()) return fail(ErrorKind::not_found, "{} has no function that can be probed.", request.spec);
  return subjects;
}

Result<std::vector<CoverSubject>> subjects_of_patch(Workspace& workspace, const Target& target, std::string_view patch,
                                                    const TraceScope& scope, const ProbeOptions& options,
                                                    MappedFunctions& mapped) {
  std::map<std::string, std::vector<Hunk>> by_file;
  for (Hunk& hunk : TRY(parse_unified_diff(patch))) by_file[hunk.file].push_back(std::move(hunk));
  std::vector<CoverSubject> subjects;
  std::vector<std::string> unbuilt;
  for (const auto& [path, hunks] : by_file) {
    const auto file = find_file(workspace, target, path);
    if (!file && file.error().kind != ErrorKind::not_found) return fail(file.error());
    if (!file) {
      unbuilt.push_back(path);
      continue;
    }
    const Selection& first = file->selections.front();
    const SourceText& text = *TRY(file->image->sources().find(std::string(first.unit->full_path(first.files.front()))));
    Lines lines;
    for (const Hunk& hunk : hunks) {
      for (const std::uint32_t line : TRY(added_lines(hunk, text.lines))) lines.insert(line);
    }
    for (CoverSubject& subject :
         TRY(subjects_in_file(workspace, {target, path}, *file, lines, scope, options, mapped))) {
      // The lines of the patch are those of the source, so that has to be what runs.
      if (subject.function.source == nullptr)
        return fail(ErrorKind::other_build,
                    "{} in {} is not known to be what was compiled, so its lines cannot be judged.",
                    subject.function.name, text.path, advice("Build and run the patched source, and give that tree."));
      subjects.push_back(std::move(subject));
    }
  }
  if (!unbuilt.empty())
    warn(workspace.options(), "Nothing is known of the changes to {}: no code of that is built in.",
         list_some(unbuilt, 6));
  if (subjects.empty()) return fail(ErrorKind::not_found, "The patch adds no line to a function that can be probed.");
  return subjects;
}

}  // namespace probeline
