// The parsers of text, and libFuzzer's entry. $FUZZ_TARGET names the target.
#include "base/text.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "c/expressions.h"
#include "c/source_graph.h"
#include "cli/json.h"
#include "explain/code_bytes.h"
#include "fuzz/targets.h"
#include "image/kallsyms.h"
#include "kernel_log/log_text.h"
#include "kernel_log/report_bounds.h"
#include "probeline/probes.h"
#include "probeline/symbolize.h"
#include "spec/condition.h"
#include "spec/event_name.h"
#include "spec/filter.h"
#include "spec/spec.h"
#include "stack/jit_map.h"
#include "tracefs/fetch_text.h"

namespace probeline::fuzz {
namespace {

/// It is not emptied first, which would make ext4 flush it.
void write_file(const char* name, std::string_view text) {
  const auto file = open_file(name, O_WRONLY | O_CREAT);
  require(file && write(file->get(), text.data(), text.size()) == std::ssize(text) &&
              ftruncate(file->get(), std::ssize(text)) == 0,
          "the file can be written");
}

void check_event_line(const EventLine& line) {
  signature_of(line);
  parse_kernel_location(line.location);
  parse_user_location(line.location);
  if (const auto named = parse_line_event(line.event)) named->names(line.location);
  const auto text = format_event_line(line);
  if (!text) return;
  require(split_lines(*text).size() == 1, "a definition is one line");
  require(split(*text).size() == 2 + line.arguments.size(), "each part of a definition is one word");
}

void check_syntax(const Syntax& syntax, Tokens tokens) {
  syntax.for_each([&](const Syntax& part) {
    require(part.first <= part.end && part.end <= tokens.size(), "a node lies within the tokens");
    for (const Syntax& operand : part.operands)
      require(part.first <= operand.first && operand.end <= part.end, "an operand lies within its node");
  });
}

}  // namespace

void specs(std::string_view input) {
  if (const auto spec = parse_spec(input)) {
    const std::string event = event_name(spec->place.function, "__return");
    require(is_identifier(event) && event.size() < 64, "the kernel takes a derived event name");
    for (const Argument& argument : spec->arguments) default_name(argument);
  } else {
    require(spec.error().code == EINVAL, "a bad spec is EINVAL");
    require(!contains_any(spec.error().cause, "\r\n"), "a spec cannot break the line of its error");
  }
  if (const auto range = parse_line_range(input))
    require(range->end.value_or(range->start) >= range->start, "a range of lines runs forward");
  static_cast<void>(parse_condition(input));
  static_cast<void>(parse_wanted_return(input));
  quote_function(input);
  quote_file(input);
}

void filters(std::string_view input) {
  const auto filter = Filter::parse(input);
  if (!filter) return;
  const auto opposite = Filter::parse(fmt::format("!({})", input));
  for (const std::string_view name : {"", "vfs_read", "probe:vfs_read_L6"}) {
    const bool passes = filter->matches({name});
    if (opposite && !contains_any(input, "[\\")) require(opposite->matches({name}) != passes, "! negates a filter");
  }
}

void source(std::string_view input) {
  const std::vector<Token> tokens = tokens_of_text(input);
  check_syntax(parse_expression(tokens), tokens);
  check_syntax(parse_statement(tokens), tokens);
  objects_in(tokens);

  const std::vector<std::string_view> lines = split_lines(input);
  const auto has_code = [](std::uint32_t after, std::uint32_t /*before*/) { return after % 2 == 0; };
  const auto graph = SourceGraph::parse(tokens_of_function(lines, 1, has_code), macros_above(lines, count_of(lines)));
  for (std::uint32_t index = 0; graph && index < graph->size(); ++index) {
    const Statement& statement = (*graph)[index];
    check_syntax(statement.syntax, statement.tokens);
    require(statement.parent == none || (*graph)[statement.parent].decides(), "a parent decides");
    for (const std::string_view name : statement.assigned()) touch(name);
    for (const std::string_view name : statement.callees()) touch(name);
    statement.takes_address_of("a");
    graph->heads_of_line(statement.line);
  }
}

void tracefs(std::string_view input) {
  for (const char* name : {"kprobe_events", "dynamic_events", "kprobe_profile", "README"}) write_file(name, input);
  const Tracefs folder(".");
  folder.features();
  folder.other_events();
  const auto installed = folder.read(ProbeKind::kernel, [](const std::string& stray) { touch(stray); });
  if (!installed) return;
  for (const Installed& one : *installed) check_event_line(one.line);
  const std::vector<std::string> profile = folder.profile(ProbeKind::kernel);
  if (!installed->empty() && !profile.empty()) folder.state_of(installed->back().line, profile.back());
}

void traces(std::string_view input) {
  for (const TraceLine& line : parse_trace(input)) {
    for (const std::string_view text : {line.text, line.release, line.build_id}) touch(text);
    for (const TextFrame& frame : line.frames) {
      require(!frame.symbol.empty(), "a frame has a symbol");
      for (const std::string_view text : {frame.symbol, frame.module, frame.build_id}) touch(text);
    }
  }
  const std::string plain = take_off_transport(split_lines(input));
  const std::vector<LogWord> words = words_of(plain);
  for (const auto& [first, end, has_ended] : find_reports(words, true)) {
    require(first < end && end <= words.size(), "a report has words");
    const LoggedReport report = parse_report(std::span(words).subspan(first, end - first)).value_or(LoggedReport());
    require(report.code.empty() || report.code_offset < report.code.size(), "the marked instruction is in the code");
    Explanation explanation;
    if (report.arch != nullptr && report.arch->fixed_instruction_size == 0) explain_code(report, explanation);
  }
  parse_frame(input);
  static_cast<void>(parse_samples(input));
  write_file("kallsyms", input);
  if (const auto kallsyms = Kallsyms::read("kallsyms")) {
    const Kallsyms::Entry last = kallsyms->entries().back();
    require(!kallsyms->named(last.name).empty(), "a symbol of kallsyms is found by its name");
    kallsyms->nearest(last.address);
    kallsyms->symbols_of(last.module).function_at({last.address.value});
  }
}

void apply(std::string_view input) {
  const std::string quoted = cli::json_string(input);
  require(std::ranges::all_of(quoted, [](char c) { return c >= ' '; }), "JSON is ASCII without line breaks");
  const auto probes = cli::parse_probes(input, "input");
  if (!probes) return;
  for (const Probe& probe : *probes) {
    const auto again = cli::parse_probes(cli::to_json_line(probe), "output");
    require(again && again->size() == 1 && again->front().definition == probe.definition &&
                again->front().site.address == probe.site.address,
            "what is written as JSON is read back");
    if (const auto line = parse_event_line(probe.definition)) check_event_line(*line);
  }
}

void stores(std::string_view input) {
  for (const Arch* arch : {&x86_64, &arm64})
    marker_operand_text(parse_marker_operand(std::string(input), *arch), *arch);

  require(setenv("HOME", ".", 1) == 0 && make_private_directories(".debug/probeline"), "the current folder is a home");
  write_file(".debug/probeline/00", input);
  for (const CachedSpecs& cached : list_cached().value_or(std::vector<CachedSpecs>()))
    require(!cached.specs.empty(), "a listed image has a spec");

  const std::string map = fmt::format("/tmp/perf-{}.map", getpid());
  write_file(map.c_str(), input);
  touch(JitMap(getpid()).name_at({0x1008}));
  unlink(map.c_str());
}

}  // namespace probeline::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace probeline;
  using Run = void (*)(std::string_view);
  static const Run chosen = [] {
    const std::pair<std::string_view, Run> targets[] = {
        {"specs", fuzz::specs},   {"filters", fuzz::filters},     {"tracefs", fuzz::tracefs},
        {"traces", fuzz::traces}, {"apply", fuzz::apply},         {"elf", fuzz::elf},
        {"dwarf", fuzz::dwarf},   {"locations", fuzz::locations}, {"index", fuzz::index},
        {"stores", fuzz::stores}, {"source", fuzz::source},       {"recordings", fuzz::recordings}};
    for (const auto& [name, run] : targets) {
      if (name == environment("FUZZ_TARGET")) return run;
    }
    return Run{};
  }();
  fuzz::require(chosen != nullptr, "$FUZZ_TARGET names a target");
  chosen(as_text({data, size}));
  return 0;
}
