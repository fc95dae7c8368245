// Lets the ranks of one host settle their own affairs at start-up, through their first rank: the
// leader. It uses sockets with abstract names, which leave nothing in any folder and work across
// process and user namespaces.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file_descriptor.h"

namespace tutti::core {

// Read-only bytes that may lie in memory which a host's ranks share.
struct SharedText {
  static SharedText Own(std::string bytes);

  std::shared_ptr<const void> owner;
  std::string_view text;
};

// Empty on failure.
FileDescriptor CreateSharedFile(const char* name, size_t bytes);

// After Join, all ranks of the host make the same calls.
class HostLink {
 public:
  HostLink();

  // To be told only to the job: it holds a secret, without which a message is thrown away.
  // Empty if there is no socket to be had.
  const std::string& address() const { return address_; }

  // Waits a bounded time. Afterwards all the ranks are connected, or none is.
  void Join(const std::string& leader_address, int local_rank, int local_ranks);
  void Disconnect() { connected_ = false; }
  bool connected() const { return connected_; }
  bool leads() const { return leads_; }

  // Whether all say yes. False without a connection.
  bool Vote(bool yes);
  // The leader's files, of which there are at most two. A rank that is short of descriptors gets
  // fewer.
  std::vector<FileDescriptor> ShareFiles(std::vector<FileDescriptor> files);
  // One copy of the leader's text for the whole host.
  absl::StatusOr<SharedText> ShareText(const std::string& text);

 private:
  struct Message {
    bool yes = true;
    std::vector<FileDescriptor> files;
    std::string sender;
  };

  Message Meet(Message mine);
  bool Send(const std::string& name, bool yes, std::span<const FileDescriptor> files) const;
  bool Receive(Message& message) const;
  void SetTimeLimit(int seconds) const;

  FileDescriptor socket_;
  std::string address_;
  std::string secret_;  // The leader's.
  std::string leader_;
  int members_ = 0;
  bool leads_ = false;
  bool connected_ = false;
};

}  // namespace tutti::core
