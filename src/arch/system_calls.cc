#include "arch/system_calls.h"

#include "base/text.h"

namespace probeline {

std::map<std::int32_t, std::string_view> system_call_names(const SystemCallAbi& abi) {
  std::map<std::int32_t, std::string_view> names;
  for (const std::string_view table : {abi.names, shared_system_call_names}) {
    std::int32_t number = 0;
    for (std::string_view name : split(table)) {
      if (const auto own_number = parse_decimal(consume_while(name, is_digit))) {
        number = static_cast<std::int32_t>(*own_number);
        consume(name, ":");
      }
      names.emplace(number++, name);
    }
  }
  return names;
}

}  // namespace probeline
