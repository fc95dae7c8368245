// One random call, with its buffers and the result that it must give.
#pragma once

#include <optional>

#include "tests/mpi/random/buffer.h"
#include "tests/mpi/random/communicator.h"
#include "tests/mpi/random/reduction.h"

namespace tutti::test {

enum class Form : uint8_t { kBlocking, kNonblocking, kPersistent };

// Who sends what to whom. A shift is the native MPI's point-to-point.
enum class Pattern : uint8_t {
  kBarrier,
  kBcast,
  kGather,
  kScatter,
  kAllgather,
  kAlltoall,
  kShift,
  kNeighborAllgather,
  kNeighborAlltoall,
  kReduce,
  kAllreduce,
  kReduceScatter,
  kScan,
  kExscan,
};

class Call {
 public:
  // The members of `comm` pass the same key. No buffer holds much more than `largest` bytes of
  // data.
  Call(const Communicator& comm, Form form, uint64_t key, int largest);

  // Writes new input. The members pass the same key.
  void Fill(uint64_t key);
  // Makes the call, or for the persistent form plans it.
  std::vector<MPI_Request> Issue();
  void Check();

  const std::string& name() const { return name_; }

 private:
  struct Block {
    int size;      // In elements.
    uint64_t key;  // Of the values, the same for sender and receiver.
    bool arrives = true;
  };

  bool IsReduction() const { return pattern_ >= Pattern::kReduce; }
  Block BlockFor(uint64_t key) const;
  void ListBlocks(const Communicator& comm);
  void ListReductionBlocks();
  void MakeBuffers(Random& shared, Random& own);
  Values Input(uint64_t key) const;
  void ExpectReduction();

  void IssueMovement(MPI_Request* request);
  void IssueNeighborhood(MPI_Request* request);
  void IssueReduction(MPI_Request* request);
  std::vector<MPI_Request> IssueShift();

  std::string name_;
  MPI_Comm comm_;
  int rank_;
  int ranks_;
  Form form_;
  Pattern pattern_;
  Spacing spacing_;
  int root_;  // For a shift, its distance.
  bool in_place_;
  bool frees_handles_;
  Element element_;
  int size_;   // Of a block, in elements; if blocks differ, of the largest.
  int grain_;  // Divides all sizes, so that derived types can hold several elements.
  uint64_t sizes_key_;
  uint64_t values_key_ = 0;

  std::vector<Block> sends_;
  std::vector<Block> receives_;
  Ints shares_;  // Of a reduce-scatter, in the call's type.
  const Operation* operation_ = nullptr;
  std::optional<Reduction> reduction_;
  std::optional<Buffer> send_;
  std::optional<Buffer> receive_;
};

}  // namespace tutti::test
