// The parts of a page that show the calls of a chain in their source, and waits on a time line.
#include <map>

#include "base/text.h"
#include "cli/html.h"
#include "cli/why.h"
#include "probeline/inspect.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

using Mark = MarkedLine::Mark;

/// The lines that an answer has of one function.
struct ShownFunction {
  Frame frame;
  std::map<std::uint32_t, MarkedLine> lines;
};

/// The rest of a function is shown only if the source here has the very lines that the answer quotes.
std::vector<MarkedLine> with_source(const Context& context, ShownFunction shown) {
  const bool is_quoted = std::ranges::any_of(shown.lines, [](const auto& line) { return !line.second.text.empty(); });
  const auto listings = is_quoted && context.command.can_list_source
                            ? list_lines(context.session, target_for(context.command),
                                         fmt::format("{}@{}", quote_function(shown.frame.function), shown.frame.file),
                                         {.style = Style::perf})
                            : fail(Error());
  const std::vector<ListedLine> listed =
      listings && listings->size() == 1 ? listings->front().lines : std::vector<ListedLine>();
  const auto agrees = [&](const auto& own) {
    const auto line = std::ranges::find(listed, own.first, &ListedLine::line);
    return line != listed.end() && line->source &&
           (own.second.text.empty() || split(own.second.text).front() == split(*line->source + " .").front());
  };
  for (const ListedLine& line :
       std::ranges::all_of(shown.lines, agrees) ? std::span(listed) : std::span<const ListedLine>()) {
    shown.lines[line.line].number = line.line;
    shown.lines[line.line].text = line.source.value_or("");
    if (line.source == "}") break;
  }
  std::vector<MarkedLine> lines;
  for (auto& [number, line] : shown.lines) lines.push_back(std::move(line));
  return lines;
}

void mark(std::vector<ShownFunction>& functions, const Decision& decision, Mark how) {
  for (auto frame = decision.frames.rbegin(); frame != decision.frames.rend(); ++frame) {
    auto shown = std::ranges::find_if(functions, [&](const ShownFunction& one) {
      return one.frame.function == frame->function && one.frame.file == frame->file;
    });
    if (shown == functions.end()) shown = functions.insert(shown, {*frame});
    MarkedLine& line = shown->lines[frame->line];
    const bool is_own = frame + 1 == decision.frames.rend();
    line.number = frame->line;
    line.mark = std::max(line.mark, is_own ? how : Mark::ran);
    if (is_own && !decision.source.empty()) line.text = decision.source;
    if (is_own && !decision.variables.empty()) line.beside = join(value_texts(decision.variables), ", ");
  }
}

void print_link(const Context& context, const Call& link, bool is_last) {
  std::vector<ShownFunction> functions;
  const bool has_deciding_line = is_last && link.cause != Call::Cause::unknown && link.candidates.size() < 2;
  for (const Decision& decision : link.path)
    mark(functions, decision, has_deciding_line && &decision == &link.path.back() ? Mark::decided : Mark::ran);
  for (const Decision& decision : link.because) mark(functions, decision, Mark::ran);
  if (link.made_at) mark(functions, *link.made_at, Mark::decided);
  for (const ShownFunction& shown : functions) {
    const bool decides =
        std::ranges::any_of(shown.lines, [](const auto& line) { return line.second.mark == Mark::decided; });
    const std::string title = &shown == functions.data()
                                  ? call_text(link.function, link.arguments, returned_by(link))
                                  : fmt::format("{}, inlined in {}", shown.frame.function, link.function);
    print_html_source(context, fmt::format("{}   {}", title, shown.frame.file), with_source(context, shown),
                      decides && is_last);
  }
}

void print_bar(Console& console, const std::string& label, double start, double width, std::size_t depth) {
  console.write(
      fmt::format("<div class=\"wait\" style=\"padding-left:{}rem\">{}</div><div class=\"track\"><div class=\"bar\" "
                  "style=\"margin-left:{:.2f}%;width:{:.2f}%\"></div></div>\n",
                  depth, console.in_html(label), 100 * std::clamp(start, 0.0, 1.0),
                  100 * std::clamp(width, 0.0, 1 - std::clamp(start, 0.0, 1.0))));
}

void print_shares(Console& console, const std::vector<Wait>& waits, double start, double whole_ns, std::size_t depth) {
  constexpr auto kinds =
      std::to_array<std::string_view>({"a task", "a timer", "block I/O", "the network", "an interrupt", "a signal",
                                       "a CPU", "its cgroup's quota", "running", "unknown", "the rest"});
  for (const Wait& wait : waits) {
    const double width = static_cast<double>(wait.duration_ns) / whole_ns;
    const std::string what = wait.party && wait.party->task
                                 ? task_text(*wait.party->task)
                                 : std::string(kinds.at(static_cast<std::size_t>(wait.kind)));
    print_bar(console,
              fmt::format("{}: {}{}", duration_text(wait.duration_ns), what,
                          wait.frames.empty() ? "" : ", in " + describe(wait.frames.front())),
              start, width, depth);
    print_shares(console, wait.waits, start, whole_ns, depth + 1);
    start += width;
  }
}

}  // namespace

void print_html_chain(const Context& context, const Call& call) {
  if (!context.is_html()) return;
  print_link(context, call, call.chain.empty());
  for (const Call& link : call.chain) print_link(context, link, &link == &call.chain.back());
}

void print_html_frames(const Context& context, const Explanation& report) {
  constexpr std::size_t most_frames = 24;
  for (const ExplainedFrame& frame :
       std::span(report.frames).first(context.is_html() ? std::min(report.frames.size(), most_frames) : 0)) {
    if (frame.frame.line == 0) continue;
    const bool is_blamed = report.blames && report.blames->frame == frame.frame;
    const MarkedLine line{frame.frame.line, frame.source, is_blamed ? Mark::decided : Mark::ran,
                          join(value_texts(frame.variables), ", ")};
    print_html_source(context, describe(frame.frame), with_source(context, {frame.frame, {{line.number, line}}}),
                      is_blamed);
  }
}

void print_html_time_line(const Context& context, const Call& call) {
  if (!context.is_html() || call.waits.empty() || call.duration_ns.value_or(0) == 0) return;
  context.console.write(
      "<figure><figcaption>The call's time, by what it waited for: the longest share first, and below each how that "
      "task spent it</figcaption>\n");
  print_shares(context.console, call.waits, 0, static_cast<double>(*call.duration_ns), 0);
  context.console.write("</figure>\n");
}

void print_html_time_line(const Context& context, const std::vector<StuckTask>& tasks) {
  constexpr std::size_t most_tasks = 64;
  if (!context.is_html() || tasks.empty() || tasks.front().waited_ns.value_or(0) == 0) return;
  context.console.write(
      "<figure><figcaption>How long each task has waited at least; now is at the right</figcaption>\n");
  for (const StuckTask& stuck : std::span(tasks).first(std::min(tasks.size(), most_tasks))) {
    if (!stuck.waited_ns) continue;
    std::string label = fmt::format("{}: {}", duration_text(*stuck.waited_ns), task_text(stuck.task));
    for (const std::vector<Party>* owners = &stuck.parties; !owners->empty() && owners->front().task;
         owners = &owners->front().parties)
      label += " waits for " + task_text(*owners->front().task);
    const double width = static_cast<double>(*stuck.waited_ns) / static_cast<double>(*tasks.front().waited_ns);
    print_bar(context.console, label, 1 - width, width, 0);
  }
  context.console.write("</figure>\n");
}

}  // namespace probeline::cli
