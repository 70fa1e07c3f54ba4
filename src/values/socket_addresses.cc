#include "values/socket_addresses.h"

#include <arpa/inet.h>
#include <linux/netlink.h>

#include "base/cursor.h"
#include "values/named_constants.h"
#include "values/reading.h"

namespace probeline {

std::string endpoint_text(Bytes address, std::optional<std::uint64_t> port) {
  const bool is_four = address.size() == sizeof(in_addr);
  if (!is_four && address.size() != sizeof(in6_addr)) return "";
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  const std::string text = inet_ntop(is_four ? AF_INET : AF_INET6, address.data(), buffer.data(), buffer.size());
  return !port ? text : is_four ? fmt::format("{}:{}", text, *port) : fmt::format("[{}]:{}", text, *port);
}

std::string local_socket_text(Bytes address) {
  if (address.size() <= sizeof(sa_family_t)) return "";
  const std::string_view name = as_text(address).substr(sizeof(sa_family_t));
  return name.front() == '\0' ? fmt::format("@{}", name.substr(1)) : std::string(name.substr(0, name.find('\0')));
}

std::string socket_address_text(Bytes address) {
  if (address.size() < sizeof(sa_family_t)) return "";
  const auto family = Cursor(address).read<sa_family_t>();
  const std::uint16_t port = ntohs(Cursor(address, offsetof(sockaddr_in, sin_port)).read<in_port_t>());
  std::string rest = "...";
  if (family == AF_INET && address.size() >= sizeof(sockaddr_in))
    rest = endpoint_text(address.subspan(offsetof(sockaddr_in, sin_addr), sizeof(in_addr)), port);
  if (family == AF_INET6 && address.size() >= offsetof(sockaddr_in6, sin6_scope_id))
    rest = endpoint_text(address.subspan(offsetof(sockaddr_in6, sin6_addr), sizeof(in6_addr)), port);
  if (family == AF_UNIX) rest = as_c_string(local_socket_text(address));
  if (family == AF_NETLINK && address.size() >= sizeof(sockaddr_nl)) {
    const auto netlink = Cursor(address).read<sockaddr_nl>();
    rest = fmt::format("pid {}, groups {:#x}", netlink.nl_pid, netlink.nl_groups);
  }
  const std::string name = name_of_constant("socket", 0, family);
  return fmt::format("{{{}, {}}}", name.empty() ? std::to_string(family) : name, rest);
}

}  // namespace probeline
