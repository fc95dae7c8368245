// The exchange at start-up over an MPI, for the adapter and for the benchmark's plug-in. Parts go
// up a binomial tree, and the summary comes down another that holds only its readers.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/error.h"
#include "transport/out_of_band.h"

namespace tutti::core::mpi {

class NativeExchange {
 public:
  // Nothing else is sent on `comm` meanwhile.
  explicit NativeExchange(MPI_Comm comm) : comm_(comm) {
    PMPI_Comm_rank(comm, &rank_);
    PMPI_Comm_size(comm, &size_);
  }

  int rank() const { return rank_; }
  int size() const { return size_; }

  absl::StatusOr<std::string> Run(const std::string& mine, OutOfBand::Summarize summarize,
                                  bool reads) {
    std::vector<int> readers(reads ? 1 : 0, rank_);
    std::vector<std::string> parts = {mine};
    GatherUp(readers, parts);
    std::string summary;
    if (rank_ == 0 && code_ == MPI_SUCCESS) summary = summarize(parts);
    if (rank_ != 0 && reads) ByteReader(Receive(MPI_ANY_SOURCE, kDown)).Get(readers, summary);
    // This rank is the first of `readers`, and hands the later half to the first of that.
    for (size_t count = reads ? readers.size() : 0; count > 1; count /= 2) {
      const std::vector<int> half(&readers[count / 2], readers.data() + count);
      Send(half.front(), kDown, ByteWriter().Put(half, summary).bytes());
    }
    if (code_ == MPI_SUCCESS) return summary;
    return Error(Fault::kSystem, "the native MPI failed with code " + std::to_string(code_));
  }

 private:
  enum Tag : uint8_t { kUp = 1, kDown };

  void GatherUp(std::vector<int>& readers, std::vector<std::string>& parts) {
    int distance = 1;
    for (; distance < size_ && (rank_ & distance) == 0; distance *= 2) {
      if (rank_ + distance >= size_) continue;
      std::vector<int> more_readers;
      std::vector<std::string> more_parts;
      ByteReader(Receive(rank_ + distance, kUp)).Get(more_readers, more_parts);
      readers.insert(readers.end(), more_readers.begin(), more_readers.end());
      parts.insert(parts.end(), more_parts.begin(), more_parts.end());
    }
    if (rank_ != 0) Send(rank_ - distance, kUp, ByteWriter().Put(readers, parts).bytes());
  }

  // Synchronous, because this rank may block outside the MPI next.
  void Send(int peer, Tag tag, const std::string& bytes) {
    Note(PMPI_Ssend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, tag, comm_));
  }

  std::string Receive(int peer, Tag tag) {
    MPI_Status status{};
    int count = 0;
    Note(PMPI_Probe(peer, tag, comm_, &status));
    if (code_ != MPI_SUCCESS) return "";
    PMPI_Get_count(&status, MPI_BYTE, &count);
    std::string bytes(count, '\0');
    Note(
        PMPI_Recv(bytes.data(), count, MPI_BYTE, status.MPI_SOURCE, tag, comm_, MPI_STATUS_IGNORE));
    return bytes;
  }

  void Note(int code) {
    if (code_ == MPI_SUCCESS) code_ = code;
  }

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 0;
  int code_ = MPI_SUCCESS;
};

}  // namespace tutti::core::mpi
