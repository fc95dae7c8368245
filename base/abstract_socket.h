// Unix sockets with abstract names, which are in no folder and vanish with their process.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"

namespace tutti::core {

struct SocketName {
  // `name` includes its leading zero byte.
  explicit SocketName(std::string_view name)
      : length(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) +
                                      name.copy(address.sun_path, sizeof address.sun_path))) {}

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t length;
};

// The name that the kernel chose, a zero byte and five hexadecimal digits; or empty on failure.
inline std::string BindToFreeName(const FileDescriptor& socket) {
  SocketName name("");
  if (!socket || bind(socket.get(), name.get(), name.length) != 0) return {};
  name.length = sizeof name.address;
  if (getsockname(socket.get(), name.get(), &name.length) != 0) return {};
  return {name.address.sun_path, name.length - offsetof(sockaddr_un, sun_path)};
}

}  // namespace tutti::core
