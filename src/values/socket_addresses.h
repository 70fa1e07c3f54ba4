// The addresses of sockets, as people write them.
#pragma once

#include <optional>
#include <string>

#include "base/flat_array.h"

namespace probeline {

/// `127.0.0.1:80` or `[::1]:80`, for an address of 4 or 16 bytes.
std::string endpoint_text(Bytes address, std::optional<std::uint64_t> port);
/// The path in a `sockaddr_un`, or `@NAME` for an abstract one.
std::string local_socket_text(Bytes address);
/// `{AF_INET, 127.0.0.1:80}` for a `sockaddr` with its true length. It is empty if that is too short.
std::string socket_address_text(Bytes address);

}  // namespace probeline
