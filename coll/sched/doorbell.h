// Wakes a sleeping thread of this host. It is a datagram socket with an abstract name rather than
// a futex, so that the sleeper can poll it beside UCX's descriptor; and rather than an eventfd, so
// that ringing a hundred peers takes no hundred descriptors.
#pragma once

#include <array>
#include <cstdint>

#include "base/file_descriptor.h"

namespace tutti::core {

class Doorbell {
 public:
  // From BindToFreeName.
  using Address = std::array<char, 6>;

  // A bell that is not open stays silent, and its sleeper falls back on its time limit.
  void Open();

  int descriptor() const { return socket_.get(); }
  const Address& address() const { return address_; }

  void Ring(const Address& bell) const;
  void Silence() const;

 private:
  FileDescriptor socket_;
  Address address_{};
};

}  // namespace tutti::core
