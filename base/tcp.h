// IPv4 sockets, for the little that Tutti does over TCP itself.
#pragma once

#include <netdb.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include <cerrno>
#include <string>

#include "base/file_descriptor.h"

namespace tutti::core {

inline std::string HostName() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

// Listens on a free port of all interfaces. The port is 0 on failure.
struct TcpListener {
  explicit TcpListener(int flags = 0)
      : socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0)) {
    sockaddr_in address{};
    socklen_t length = sizeof address;
    if (socket && listen(socket.get(), SOMAXCONN) == 0 &&
        getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &length) == 0) {
      port = ntohs(address.sin_port);
    }
  }

  FileDescriptor socket;
  int port = 0;
};

// False on failure. With SOCK_NONBLOCK for `flags`, the connection may still be under way.
inline FileDescriptor ConnectTcp(const std::string& host, const std::string& port, int flags = 0) {
  const addrinfo wanted = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), port.c_str(), &wanted, &found) != 0) return {};
  FileDescriptor line(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
  const bool begun =
      connect(line.get(), found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS;
  freeaddrinfo(found);
  return begun ? std::move(line) : FileDescriptor();
}

}  // namespace tutti::core
