#include <string>

#include "readers.h"
#include "text.h"

namespace audit {

void read_symbols(std::istream& nm, Facts& facts) {
  for (std::string line; std::getline(nm, line);) {
    std::string_view rest = line;
    const Address address = number(take_word(rest), 16);
    std::string_view type = take_word(rest);
    std::uint64_t size = 0;
    if (type.size() > 1) {
      size = number(type, 16);
      type = take_word(rest);
    }
    const std::string_view name = take_word(rest);
    const bool is_mapping_symbol = name.starts_with('$');
    if (contains("tTW", type) && !is_mapping_symbol) facts.symbols.push_back({facts.keep(name), address, size});
  }
  if (facts.symbols.empty()) throw std::runtime_error("nm lists no code symbol");
}

}  // namespace audit
