#include "tracefs/arguments.h"

#include "base/report.h"
#include "variables/columns.h"

namespace probeline {
namespace {

constexpr std::string_view missing_marker = "\\0xdeade12d";

std::string written(const std::string& name, const FetchText& text) {
  return fmt::format("{}{}{}{}{}", name, name.empty() ? "" : "=", text.fetch, text.type.empty() ? "" : ":", text.type);
}

/// One text for each site, or none if `$params` or `$vars` has to do without this variable.
Result<std::vector<FetchText>> column_texts(const ArgumentContext& context, const Spec& spec, const Sites& sites,
                                            const Column& column) {
  const Argument& argument = column.argument;
  if (argument.kind == Argument::Kind::raw)
    return std::vector(sites.size(), FetchText{argument.expression, argument.type});
  const auto text_at = [&](const ResolvedSite& site, const Fetch& fetch) {
    return to_fetch_text(fetch, argument, context.syntax_at(site.position));
  };
  std::vector<Result<FetchText>> found;
  for (std::size_t index = 0; index < sites.size(); ++index) {
    found.push_back(column.fetches[index].and_then([&](const Fetch& fetch) { return text_at(sites[index], fetch); }));
    if (!found.back() && found.back().error().kind == ErrorKind::invalid)
      return fail(ErrorKind::invalid, "{}", found.back().error(), advice("In '{}'.", argument.text));
  }
  const auto is_there = [](const auto& result) { return result.has_value(); };
  const auto available = static_cast<std::size_t>(std::ranges::count_if(found, is_there));
  const Options& options = context.image.options();
  const bool may_pad = context.allow_missing && context.features.immediates;
  if (column.is_implied && (available == 0 || (available < sites.size() && !may_pad))) {
    note(options, "{} is left out: {}.", argument.variable,
         available == 0 ? found.front().error()
                        : make_error(ErrorKind::optimized_out, "it is unavailable at some sites",
                                     Advice{"Keep it with", Control::allow_missing}));
    return {};
  }
  if (available < sites.size() && !may_pad) {
    Error error =
        describe_unavailable(context.image, spec, sites, column, [&](const ResolvedSite& site, const Fetch& fetch) {
          return text_at(site, fetch).map([](const FetchText& /*text*/) {});
        });
    if (available != 0) {
      add_advice(error, Advice{compose("That is {} of {}. Leave them out with", sites.size() - available,
                                       counted(sites.size(), "site")),
                               Control::inside, "FUNC"});
      add_advice(error, Advice{"Or install anyway with", Control::allow_missing});
    }
    return fail(error);
  }
  const Fetch& typed = **std::ranges::find_if(column.fetches, is_there);
  if (available < sites.size())
    warn(options, "{} is unavailable at {} of {}, where it is recorded as 0xdeade12d.", argument.expression,
         sites.size() - available, counted(sites.size(), "site"));
  if (typed.type.size() > 8 && argument.type.empty())
    note(options, "Only the first 8 bytes of {} ({}) are recorded.", argument.expression, typed.type.name());

  // The sites of one event need one type. Bits cut out of the marker would pass for a value, so that one is whole.
  FetchText padding{std::string(missing_marker), plain_type(typed, argument, context.features)};
  if (padding.type.ends_with(']')) padding.fetch = fmt::format("+0({})", missing_marker);
  std::vector<FetchText> texts;
  for (const Result<FetchText>& text : found) texts.push_back(text.value_or(padding));
  return texts;
}

}  // namespace

FetchSyntax ArgumentContext::syntax_at(const Position& position) const {
  return {*image.arch, features, [this, &position](const Image& image, LinkAddress address) {
            return static_memory_of(workspace, image, address, position, anchor);
          }};
}

Features features_for(const Tracefs& tracefs, Style style) {
  Features features = tracefs.features();
  // perf takes such a kernel for one from before 2019. Its spelling works on every kernel, so that much is kept.
  if (!features.has_readme && style == Style::native)
    features.immediates = features.user_memory = features.semaphores = true;
  return features;
}

Result<std::vector<std::vector<std::string>>> tracefs_arguments(const ArgumentContext& context, const Spec& spec,
                                                                Sites& sites) {
  std::vector<std::vector<std::string>> arguments(sites.size());
  if (sites.empty()) return arguments;
  for (const Column& column : TRY(resolve_arguments(context.image, spec, sites))) {
    for (std::size_t index = 0; const FetchText& text : TRY(column_texts(context, spec, sites, column)))
      arguments[index++].push_back(written(column.argument.name, text));
  }
  if (arguments.front().size() > most_arguments)
    return fail(ErrorKind::too_large, "Too many probe arguments ({}): the kernel takes {}.", arguments.front().size(),
                most_arguments);
  return arguments;
}

Result<std::vector<std::string>> marker_arguments(const ArgumentContext& context, const Spec& spec,
                                                  const Marker& marker) {
  if (Sites sites{marker.site}; !spec.arguments.empty()) return TRY(tracefs_arguments(context, spec, sites)).front();
  std::vector<std::string> arguments;
  for (int number = 1; const MarkerOperand& operand : marker.operands) {
    const std::string name = fmt::format("arg{}", number++);
    const auto memory = operand.variable
                            ? context.syntax_at(marker.site.position).static_memory(context.image, *operand.variable)
                            : fail(Error());
    const auto text = memory ? FetchText{*memory, operand.type} : marker_operand_text(operand, *context.image.arch);
    if (text) arguments.push_back(written(name, *text));
    if (!text)
      note(context.image.options(), "{} of {} is left out: tracefs cannot read '{}'.", name, marker.name, operand.text);
  }
  return arguments;
}

std::string requested_argument(const Argument& argument) {
  const bool shows_default_name =
      argument.name.empty() && argument.kind == Argument::Kind::variable && !argument.syntax.operands.empty();
  return shows_default_name ? fmt::format("{}={}", default_name(argument), argument.text) : argument.text;
}

}  // namespace probeline
