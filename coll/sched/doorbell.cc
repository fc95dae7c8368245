#include "coll/sched/doorbell.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>

namespace tutti::core {

void Doorbell::Open() {
  FileDescriptor bell(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un name{.sun_family = AF_UNIX};
  auto* generic_name = reinterpret_cast<sockaddr*>(&name);
  socklen_t length = sizeof name;
  // Binding to the family alone has the kernel pick a free name.
  if (!bell || bind(bell.get(), generic_name, sizeof name.sun_family) != 0 ||
      getsockname(bell.get(), generic_name, &length) != 0) {
    return;
  }
  std::copy_n(name.sun_path, address_.size(), address_.begin());
  socket_ = std::move(bell);
}

void Doorbell::Ring(const Address& bell) const {
  if (bell == Address{}) return;
  sockaddr_un name{.sun_family = AF_UNIX};
  std::ranges::copy(bell, name.sun_path);
  // A failure means that the bell is ringing already or that its owner is gone.
  sendto(socket_.get(), nullptr, 0, MSG_NOSIGNAL, reinterpret_cast<sockaddr*>(&name),
         sizeof name.sun_family + bell.size());
}

void Doorbell::Silence() const {
  while (recv(socket_.get(), nullptr, 0, 0) == 0) {
  }
}

}  // namespace tutti::core
