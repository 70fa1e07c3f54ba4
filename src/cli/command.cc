// Not getopt_long: it has no optional value in a separate word (`-l FILTER`), no `--no-` forms, and no way to keep
// perf's abbreviations working beside our longer list of options.
#include "cli/command.h"

#include <algorithm>

#include "base/path.h"
#include "base/result.h"
#include "base/text.h"
#include "cli/option_table.h"
#include "image/kernel.h"
#include "spec/spec.h"

namespace probeline::cli {
namespace {

template <class... Args>
Failure usage_error(fmt::format_string<Args...> format, Args&&... args) {
  return fail(0, "  Error: {}", make_error(0, format, std::forward<Args>(args)...));
}

struct Match {
  const Option* option;
  bool is_on;
};

/// Only perf's options can be abbreviated, or each new one would break somebody's script.
Result<Match> find_long_option(std::string_view name) {
  std::vector<Match> matches;
  SimilarNames similar(name);
  for (const Option& option : option_table()) {
    similar.consider(option.name, fmt::format("--{}", option.name));
    if (option.name == name) return Match{&option, true};
    if (option.is_perfs && option.name.starts_with(name)) matches.push_back({&option, true});
  }
  for (const Option& option : option_table()) {
    if (option.value() != Option::Value::none || option.action != Action::none) continue;
    const std::string opposite =
        option.name.starts_with("no-") ? std::string(option.name.substr(3)) : fmt::format("no-{}", option.name);
    if (opposite == name) return Match{&option, false};
    if (option.is_perfs && name.size() > 3 && opposite.starts_with(name)) matches.push_back({&option, false});
  }
  if (matches.empty())
    return usage_error("unknown option `{}'{}{}", name, similar.suggestion().empty() ? "" : ". ", similar.suggestion());
  if (matches.size() > 1)
    return usage_error("Ambiguous option: {} (could be --{} or --{})", name, matches[0].option->name,
                       matches[1].option->name);
  return matches.front();
}

/// Of the arguments of a spec, only the likes of `-8(%sp)` start with a dash.
bool looks_like_option(const std::string& word) { return word.starts_with('-') && !contains(word, "("); }

class Parser {
 public:
  Parser(Command command, const std::vector<std::string>& arguments) : command_(std::move(command)), rest_(arguments) {}

  Result<Command> parse() {
    while (!rest_.empty() && rest_.front() != "--") {
      std::string_view word = rest_.front();
      const bool is_option = word.size() > 1 && word.starts_with('-');
      if (!is_option && command_.action != Action::resolve) break;
      rest_ = rest_.subspan(1);
      if (!is_option) {
        command_.words.emplace_back(word);
      } else {
        TRY(consume(word, "--") ? parse_long(word) : parse_letters(word.substr(1)));
      }
    }
    const bool has_separator = !rest_.empty() && rest_.front() == "--";
    std::vector<std::string>& words =
        has_separator && runs_probes(command_.action) ? command_.scope.command : command_.words;
    words.insert(words.end(), rest_.begin() + (has_separator ? 1 : 0), rest_.end());
    // One who traces means a target wherever it stands.
    for (Request& request : command_.requests) {
      if (runs_probes(command_.action) && command_.is_target_unused && request.target == Target{} &&
          !command_.target.name.empty())
        request.target = command_.target;
    }
    if (command_.action == Action::decode || command_.action == Action::explain || !command_.core.empty())
      std::ranges::copy_if(command_.modules, std::back_inserter(command_.session.modules), is_module_file);
    TRY(take_words());
    TRY(check());
    command_.probe.style = command_.format == Format::perf ? Style::perf : Style::native;
    command_.probe.portable = command_.format == Format::json;
    return std::move(command_);
  }

 private:
  Result<void> parse_long(std::string_view word) {
    const std::string_view name = before_any(word, "=");
    const auto [option, is_on] = TRY(find_long_option(name));
    if (name != word && option->value() == Option::Value::none)
      return usage_error("option `{}' takes no value", option->name);
    return apply(*option, fmt::format("option `{}'", option->name),
                 name == word ? std::nullopt : std::optional(word.substr(name.size() + 1)), is_on);
  }

  Result<void> parse_letters(std::string_view letters) {
    while (!letters.empty()) {
      const auto option = std::ranges::find(option_table(), letters.front(), &Option::letter);
      const std::string label = fmt::format("switch `{}'", letters.front());
      if (option == option_table().end()) return usage_error("unknown {}", label);
      letters.remove_prefix(1);
      const bool has_value = option->value() != Option::Value::none && !letters.empty();
      TRY(apply(*option, label, has_value ? std::optional(std::exchange(letters, {})) : std::nullopt, true));
    }
    return {};
  }

  Result<void> apply(const Option& option, const std::string& label, std::optional<std::string_view> value,
                     bool is_on) {
    if (option.action != Action::none) {
      if (command_.action != Action::none && command_.action != option.action)
        return usage_error("{} cannot be used with {}", label, action_label_);
      command_.action = option.action;
      action_label_ = label;
    }
    if (option.goes_with != nullptr) restricted_.push_back(&option);
    const bool next_is_value =
        !rest_.empty() &&
        (option.value() == Option::Value::required ||
         (option.value() == Option::Value::optional && (rest_.front() == "-" || !rest_.front().starts_with('-'))));
    if (!value && next_is_value) {
      value = rest_.front();
      rest_ = rest_.subspan(1);
    }
    if (!value && option.value() == Option::Value::required) return usage_error("{} requires a value", label);
    const auto applied =
        option.apply == nullptr ? Result<void>() : option.apply(command_, std::string(value.value_or("")), is_on);
    if (!applied) return fail(0, "{}", applied.error());
    return {};
  }

  /// The words after the options are one more definition, perhaps after its target.
  Result<void> take_words() {
    std::vector<std::string>& words = command_.words;
    if (words.empty() || command_.action == Action::resolve) return {};
    if (words.front() == "-") return usage_error("'-' is not supported.");
    const bool takes_one_word = command_.action == Action::list || command_.action == Action::functions ||
                                command_.action == Action::decode || command_.action == Action::explain;
    if (takes_one_word && command_.requests.empty() && words.size() == 1) {
      command_.requests.push_back({command_.target, words.front()});
      return {};
    }
    if (command_.action != Action::none && command_.action != Action::add)
      return usage_error(
          "another command except --add is set.\n  '{}' is left over. Put a spec that has spaces in quotes, and a "
          "command after --.",
          words.front());
    // perf would take a late `-n` for an argument, and write.
    if (const auto late = std::ranges::find_if(words, looks_like_option); late != words.end())
      return usage_error("options end at the spec, so put {} before it.", *late);
    if (words.size() > 1 && words.front().starts_with('/') && command_.target.kind == Target::Kind::kernel &&
        !contains(words.front(), ":")) {
      command_.target.kind = contains(base_name(words.front()), ".ko") ? Target::Kind::module : Target::Kind::program;
      command_.target.name = words.front();
      words.erase(words.begin());
    }
    const std::string spec = join(words, " ");
    if (const auto parsed = parse_spec(spec); !parsed)
      return fail(EINVAL, "{}", parsed.error(), advice("Error: Command Parse Error."));
    command_.action = Action::add;
    command_.requests.push_back({command_.target, spec});
    command_.is_target_unused = false;
    return {};
  }

  Result<void> check() const {
    const Action action = command_.action;
    if (action == Action::none) return usage_error("no action was given.");
    if (command_.is_target_unused && (action == Action::add || action == Action::define))
      return usage_error(
          "-x/-m must follow the probe definitions.\n  -x, -m and -p apply to the definitions after them, so put the "
          "target first.");
    if (action == Action::list && command_.target.kind == Target::Kind::program)
      return usage_error("Don't use --list with --exec.");
    if (command_.bootconfig && action != Action::define) return usage_error("--bootconfig goes with -D.");
    if (command_.bootconfig && command_.format == Format::json)
      return usage_error("--bootconfig and --format=json exclude each other.");
    if (command_.probe.dry_run && runs_probes(action))
      return usage_error("{} has no dry run. -D shows the sites of a spec.", action_label_);
    for (const Option* option : restricted_) {
      std::vector<std::string> actions;
      for (const Option& other : option_table()) {
        if (other.action != Action::none && other.name != "patch" && option->goes_with(other.action))
          actions.push_back(fmt::format("--{}", other.name));
      }
      if (!option->goes_with(action)) return usage_error("--{} goes with {}.", option->name, join(actions, " or "));
    }
    if (command_.format == Format::folded &&
        ((action != Action::trace && action != Action::stacks && action != Action::report) ||
         !command_.count_by.empty() || !command_.hist.empty()))
      return usage_error("--format=folded goes with --trace or --stacks, and counts by stack alone.");
    if ((action == Action::why || action == Action::steps) && command_.requests.size() > 1)
      return usage_error("{} takes one function.", action_label_);
    if (!command_.core.empty() &&
        (!command_.requests.empty() || !command_.scope.cgroup.empty() || !command_.scope.record_to.empty()))
      return usage_error("--core takes no log, no --cgroup and no --record.");
    if (action == Action::cover && command_.requests.empty() && command_.patch.empty())
      return usage_error("option `cover' requires a value");
    if (command_.scope.record_size != 0 && command_.scope.record_to.empty())
      return usage_error("--record-size goes with --record.");
    if (command_.format == Format::lcov && action != Action::cover && action != Action::report)
      return usage_error("--format=lcov goes with --cover or --report.");
    if (command_.format == Format::html && action != Action::why && action != Action::stuck &&
        action != Action::explain && action != Action::cover && action != Action::report)
      return usage_error("--format=html goes with --why, --stuck, --explain, --cover or --report.");
    if (command_.redact && (command_.format == Format::lcov || command_.format == Format::folded))
      return usage_error("--redact goes with text, JSON and HTML.");
    if (action == Action::report && command_.requests.size() > 1) return usage_error("--report takes one file.");
    if (command_.scope.pid != 0 && !command_.scope.command.empty())
      return usage_error("-p and a command exclude each other.");
    return {};
  }

  Command command_;
  std::span<const std::string> rest_;
  std::string action_label_;
  std::vector<const Option*> restricted_;
};

}  // namespace

Result<Command> parse_command(std::string_view program, const std::vector<std::string>& arguments) {
  return Parser({.format = base_name(program) == "perf-probe" ? Format::perf : Format::text,
                 .scope = {.description = arguments}},
                arguments)
      .parse();
}

std::string either_filter(const std::vector<std::string>& filters, std::string_view otherwise) {
  if (filters.size() < 2) return filters.empty() ? std::string(otherwise) : filters.front();
  return fmt::format("({})", join(filters, ") | ("));
}

Target target_for(const Command& command) {
  const bool came_first = !command.requests.empty() && command.requests.front().target.kind != Target::Kind::kernel;
  return came_first ? command.requests.front().target : command.target;
}

std::vector<std::string> values_of(const std::vector<Request>& requests) {
  std::vector<std::string> values;
  std::ranges::transform(requests, std::back_inserter(values), &Request::spec);
  return values;
}

}  // namespace probeline::cli
