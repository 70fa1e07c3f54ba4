#include "actions/addresses.h"
#include "actions/locations.h"
#include "base/report.h"
#include "probeline/symbolize.h"
#include "resolve/batch.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

using Answers = std::vector<Result<ResolvedAddress>>;

std::optional<std::uint64_t> address_in(Workspace& workspace, const Target& target, std::string_view text) {
  // `add` and `f` are hex too.
  constexpr std::size_t longest_likely_name = 7;
  if (text.ends_with(">]") && consume(text, "[<")) text.remove_suffix(2);
  const auto number = parse_hex(text);
  if (!number || is_digit(text.front()) || text.size() > longest_likely_name) return number;
  const auto resolver = workspace.resolver(target);
  return resolver && !(*resolver)->symbols().family(text).empty() ? std::nullopt : number;
}

Result<ImageAddress> place_text(Workspace& workspace, const Target& target, std::string_view text) {
  if (const auto number = address_in(workspace, target, text)) return place_number(workspace, target, *number);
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

Answers resolve_placed(const std::vector<Result<ImageAddress>>& places) {
  Answers answers(places.size());
  std::map<Resolver*, std::pair<std::vector<LinkAddress>, std::vector<std::size_t>>> by_image;
  for (std::size_t index = 0; index < places.size(); ++index) {
    if (!places[index]) {
      answers[index] = fail(places[index].error());
      continue;
    }
    auto& [addresses, indices] = by_image[places[index]->resolver];
    addresses.push_back(places[index]->address);
    indices.push_back(index);
  }
  for (const auto& [resolver, batch] : by_image) {
    if (const auto debug = resolver->debug(); !debug) resolver->warn_once(debug.error().message);
    const std::string image = image_label(resolver->image());
    const std::vector<std::size_t>& indices = batch.second;
    locate_all(*resolver, batch.first, [&](std::size_t number, Result<Position> position) {
      answers[indices[number]] = position.map([&](const Position& found) {
        return ResolvedAddress{found.address, image, found.symbol_name, found.address - found.symbol->address,
                               frames_of(found)};
      });
    });
  }
  return answers;
}

}  // namespace

Result<Answers> resolve_addresses(Session& session, const Target& target, std::span<const LinkAddress> addresses) {
  Resolver* resolver = TRY(session.workspace().resolver(target));
  std::vector<Result<ImageAddress>> places;
  for (const LinkAddress address : addresses) places.emplace_back(ImageAddress{resolver, address});
  return resolve_placed(places);
}

Result<Answers> resolve_addresses(Session& session, const Target& target, std::span<const std::string_view> texts) {
  Workspace& workspace = session.workspace();
  Resolver* main = TRY(workspace.resolver(target));
  const bool is_linked = !takes_runtime_addresses(workspace, target);
  std::vector<Result<ImageAddress>> places;
  places.reserve(texts.size());
  for (const std::string_view text : texts) {
    const auto number = is_linked ? address_in(workspace, target, trim(text)) : std::nullopt;
    places.push_back(number ? ImageAddress{main, {*number}} : place_text(workspace, target, trim(text)));
  }
  return resolve_placed(places);
}

}  // namespace probeline
