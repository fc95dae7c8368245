// The launcher's side of PMI-1, for ranks on one host: a store of texts, and a barrier.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "base/file_descriptor.h"
#include "bootstrap/pmi_wire.h"

namespace tutti::core {

class PmiServer {
 public:
  explicit PmiServer(int ranks);

  // Returns the rank's end of a new connection.
  absl::StatusOr<FileDescriptor> Connect(int rank);

  // Readable when the rank has asked for something; -1 once the connection is closed.
  int socket(int rank) const { return clients_[rank].socket.get(); }
  void Serve(int rank);

  // The exit status that the rank has asked to end the job with, as MPI_Abort does.
  std::optional<int> abort_status(int rank) const { return clients_[rank].abort_status; }

  // The rank's process has ended, so every barrier from now on fails.
  void NoteExit(int rank);

 private:
  struct Client {
    FileDescriptor socket;
    LineReader reader;
    bool in_barrier = false;
    std::optional<int> abort_status;
  };

  void Handle(int rank, const PmiMessage& request);
  std::optional<std::string> Answer(const PmiMessage& request);
  void ReleaseBarrierIfDecided();
  void Reply(int rank, const std::string& line);
  void HangUp(int rank) { clients_[rank].socket = FileDescriptor(); }

  std::vector<Client> clients_;
  std::unordered_map<std::string, std::string> store_;
  size_t in_barrier_ = 0;
  std::optional<int> first_exit_;
};

}  // namespace tutti::core
