#include "chains.h"

#include <string>

#include "text.h"

namespace audit {

std::vector<probeline::Frame> read_chain(std::istream& symbolizer, Address address) {
  std::string name;
  if (!std::getline(symbolizer, name) || number(name) != address) {
    throw std::runtime_error("the chains are not those of the digest's addresses");
  }
  std::vector<probeline::Frame> frames;
  for (std::string place; std::getline(symbolizer, name) && !name.empty() && std::getline(symbolizer, place);) {
    const auto line = static_cast<std::uint32_t>(number(after(place, ":")));
    frames.push_back({name, source_path(before(place, ":")), line, true});
  }
  frames.at(frames.size() - 1).inlined = false;
  return frames;
}

}  // namespace audit
