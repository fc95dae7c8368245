// Hands open files from one process of a host to the others, over a socket with an abstract name.
// That leaves nothing in any folder, and works across process and user namespaces.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/file_descriptor.h"

namespace tutti::core::shm {

class FilePassing {
 public:
  FilePassing();

  // To be told only to the job: it holds a secret, without which a delivery is thrown away.
  // Empty if there is no socket to be had.
  const std::string& address() const { return address_; }

  bool Send(const std::string& address, std::span<const FileDescriptor> files) const;

  // Waits a bounded time. Fewer than were sent if this process is short of descriptors.
  std::vector<FileDescriptor> Receive() const;

 private:
  FileDescriptor socket_;
  std::string address_;
};

}  // namespace tutti::core::shm
