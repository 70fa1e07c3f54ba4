#include "actions/addresses.h"
#include "actions/locations.h"
#include "base/report.h"
#include "probeline/symbolize.h"
#include "resolve/batch.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

std::optional<std::uint64_t> number_in(Workspace& workspace, const Target& target, std::string_view text) {
  // `add` and `f` are hex too.
  constexpr std::size_t longest_likely_name = 7;
  if (text.ends_with(">]") && consume(text, "[<")) text.remove_suffix(2);
  const auto number = parse_hex(text);
  if (!number || is_digit(text.front()) || text.size() > longest_likely_name) return number;
  const auto resolver = workspace.resolver(target);
  return resolver && !(*resolver)->symbols().family(text).empty() ? std::nullopt : number;
}

Result<ImageAddress> place_text(Workspace& workspace, const Target& target, std::string_view text) {
  if (const auto number = number_in(workspace, target, text)) return place_number(workspace, target, *number);
  const auto frame = parse_frame(text);
  if (!frame) return fail(EINVAL, "'{}' is neither an address nor SYMBOL+OFFSET[/SIZE].", text);
  Resolver* resolver = TRY(image_of_frame(workspace, target, *frame));
  const auto symbols = TRY(symbols_of_frame(*resolver, *frame));
  if (symbols.size() == 1) return ImageAddress{resolver, symbols.front()->address + frame->offset};
  std::vector<std::string> candidates;
  for (const Symbol* symbol : symbols)
    candidates.push_back(
        fmt::format("{:#x} (size {:#x})", symbol->address.value + frame->offset, symbol->kallsyms_size));
  return fail(EADDRNOTAVAIL, "{} can be any of {}. Give the /SIZE or the address.", text, list_some(candidates, 8));
}

void resolve_in(Resolver& resolver, std::span<const LinkAddress> addresses, const AnswerSink& take) {
  if (const auto debug = resolver.debug(); !debug) resolver.warn_once(debug.error());
  const std::string image = image_label(resolver.image());
  const auto work = [&] {
    locate_all(resolver, addresses, [&](std::size_t number, const Result<Position>& position) {
      if (!position) return take(number, fail(position.error()));
      // Allocating each answer's strings anew would take longer than finding it.
      thread_local Result<ResolvedAddress> answer;
      std::tie(answer->address, answer->image, answer->symbol) =
          std::tie(position->address, image, position->symbol_name);
      answer->offset = position->offset();
      assign_frames(*position, answer->frames);
      take(number, answer);
    });
  };
  addresses.size() == 1 ? resolver.image().with_symbols_near(addresses.front(), work) : work();
}

}  // namespace

Result<void> resolve_addresses(Session& session, const Target& target, std::span<const LinkAddress> addresses,
                               const AnswerSink& take) {
  resolve_in(*TRY(workspace_of(session).resolver(target)), addresses, take);
  return {};
}

Result<void> resolve_addresses(Session& session, const Target& target, std::span<const std::string_view> texts,
                               const AnswerSink& take) {
  Workspace& workspace = workspace_of(session);
  Resolver* main = TRY(workspace.resolver(target));
  const bool is_linked = !takes_runtime_addresses(workspace, target);
  std::map<Resolver*, std::pair<std::vector<LinkAddress>, std::vector<std::size_t>>> by_image;
  for (std::size_t number = 0; number < texts.size(); ++number) {
    const auto linked = is_linked ? number_in(workspace, target, trim(texts[number])) : std::nullopt;
    const auto placed = linked ? ImageAddress{main, {*linked}} : place_text(workspace, target, trim(texts[number]));
    if (!placed) {
      take(number, fail(placed.error()));
      continue;
    }
    auto& [addresses, numbers] = by_image[placed->resolver];
    addresses.push_back(placed->address);
    numbers.push_back(number);
  }
  for (const auto& [resolver, batch] : by_image) {
    const std::vector<std::size_t>& numbers = batch.second;
    resolve_in(*resolver, batch.first,
               [&](std::size_t index, const Result<ResolvedAddress>& answer) { take(numbers[index], answer); });
  }
  return {};
}

}  // namespace probeline
