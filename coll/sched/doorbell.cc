#include "coll/sched/doorbell.h"

#include <cerrno>

#include "base/abstract_socket.h"

namespace tutti::core {
namespace {

FileDescriptor NewDatagramSocket() {
  return FileDescriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

}  // namespace

void Doorbell::Open() {
  socket_ = NewDatagramSocket();
  BindToFreeName(socket_).copy(address_.data(), address_.size());
}

void Doorbell::Ring(const Address& bell) const {
  if (bell == Address{}) return;
  SocketName name({bell.data(), bell.size()});
  const auto ring_from = [&](const FileDescriptor& sender) {
    return sendto(sender.get(), nullptr, 0, MSG_NOSIGNAL, name.get(), name.length) == 0;
  };
  // Unread rings count against their sender, whichever bells they wait at. Only a refusal to a
  // socket that has none out means that this bell is ringing already.
  if (!ring_from(socket_) && errno == EAGAIN) ring_from(NewDatagramSocket());
}

void Doorbell::Silence() const {
  while (recv(socket_.get(), nullptr, 0, 0) == 0) {
  }
}

}  // namespace tutti::core
