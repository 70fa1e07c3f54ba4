#include "waits/wait_places.h"

#include "base/text.h"
#include "resolve/frames.h"
#include "statements/decision_lines.h"
#include "statements/wait_sites.h"

namespace probeline {

WaitPlace WaitPlaces::at(std::span<const ImageAddress> calls) {
  WaitPlace place;
  for (const auto& [image, address] : calls) {
    const auto position = image->locate(address);
    if (!position) continue;
    const bool is_plain_sleep = contains_one_of(position->symbol_name, {"msleep", "usleep_range", "rt_mutex_schedule"});
    if (place.frames.empty() && (is_plain_sleep || is_how_to_wait(*image, *position))) continue;
    if (!place.frames.empty() || position->real == none) {
      std::ranges::copy(frames_of(*position), std::back_inserter(place.frames));
      continue;
    }
    // A helper from a header, such as `inode_lock`, is part of the line that calls it.
    const ResolvedSite site = site_in_own_file(*position);
    place.frames = frames_from(*position, site.scope, site.source);
    MappedFunction& code = functions_.at(*image, *position);
    const std::vector<Instruction>& instructions = code.flow().instructions;
    const auto call = std::ranges::find(instructions, address + 1, &Instruction::end);
    const auto index = static_cast<std::uint32_t>(call - instructions.begin());
    if (call != instructions.end() && code.values().reaches(index))
      place.access = object_of_wait(code, index, site.scope);
  }
  return place;
}

}  // namespace probeline
