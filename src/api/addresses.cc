#include "probeline/symbolize.h"
#include "resolve/frames.h"
#include "session/anchors.h"
#include "symbolize/address_batch.h"
#include "symbolize/text_frames.h"

namespace probeline {
namespace {

void resolve_in(OpenImage& image, std::span<const LinkAddress> addresses, const AnswerSink& take) {
  if (const auto debug = image.dwarf(); !debug) image.warn_once(debug.error());
  const std::string label = image_label(image);
  const auto work = [&] {
    locate_all(image, addresses, [&](std::size_t number, const Result<Position>& position) {
      if (!position) return take(number, fail(position.error()));
      // Allocating each answer's strings anew would take longer than finding it.
      thread_local Result<ResolvedAddress> answer;
      answer->address = position->address;
      answer->image = label;
      answer->symbol = position->symbol_name;
      answer->offset = position->offset();
      assign_frames(*position, answer->frames);
      take(number, answer);
    });
  };
  addresses.size() == 1 ? image.with_symbols_near(addresses.front(), work) : work();
}

}  // namespace

Result<void> resolve_addresses(Session& session, const Target& target, std::span<const LinkAddress> addresses,
                               const AnswerSink& take) {
  resolve_in(*TRY(workspace_of(session).open(target)), addresses, take);
  return {};
}

Result<void> resolve_addresses(Session& session, const Target& target, std::span<const std::string_view> texts,
                               const AnswerSink& take) {
  Workspace& workspace = workspace_of(session);
  OpenImage* main = TRY(workspace.open(target));
  const bool is_linked = !takes_runtime_addresses(workspace, target);
  std::map<OpenImage*, std::pair<std::vector<LinkAddress>, std::vector<std::size_t>>> by_image;
  for (std::size_t number = 0; number < texts.size(); ++number) {
    const auto linked = is_linked ? number_in(workspace, target, trim(texts[number])) : std::nullopt;
    const auto placed = linked ? ImageAddress{main, {*linked}} : place_text(workspace, target, trim(texts[number]));
    if (!placed) {
      take(number, fail(placed.error()));
      continue;
    }
    auto& [addresses, numbers] = by_image[placed->image];
    addresses.push_back(placed->address);
    numbers.push_back(number);
  }
  for (const auto& [image, batch] : by_image) {
    const std::vector<std::size_t>& numbers = batch.second;
    const AnswerSink renumber = [&](std::size_t index, const Result<ResolvedAddress>& answer) {
      take(numbers[index], answer);
    };
    resolve_in(*image, batch.first, numbers.size() == texts.size() ? take : renumber);
  }
  return {};
}

}  // namespace probeline
