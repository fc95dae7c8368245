#include "coll/sched/doorbell.h"

#include "base/abstract_socket.h"

namespace tutti::core {

void Doorbell::Open() {
  socket_ = FileDescriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  BindToFreeName(socket_).copy(address_.data(), address_.size());
}

void Doorbell::Ring(const Address& bell) const {
  if (bell == Address{}) return;
  SocketName name({bell.data(), bell.size()});
  // A failure means that the bell is ringing already or that its owner is gone.
  sendto(socket_.get(), nullptr, 0, MSG_NOSIGNAL, name.get(), name.length);
}

void Doorbell::Silence() const {
  while (recv(socket_.get(), nullptr, 0, 0) == 0) {
  }
}

}  // namespace tutti::core
