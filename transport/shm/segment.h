// The memory that the ranks of one host share: an arena of at most 4 MiB for each, whatever the
// number of ranks and communicators. It is an anonymous file, so it needs no /dev/shm, no other
// user can open it, and it goes when the last rank does, however that ends.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"
#include "coll/sched/presence.h"
#include "transport/board.h"
#include "transport/shm/claims.h"
#include "transport/shm/ring.h"

namespace tutti::core::shm {

inline constexpr size_t kMaxArenaBytes = 4 << 20;
inline constexpr size_t kStagingBuffers = 32;
inline constexpr size_t kStagingBufferBytes = 32 << 10;
inline constexpr size_t kTickets = 256;

struct alignas(kCacheLine) Ticket : Claims {};

// The part of an arena whose size is fixed. The rank's board and inbound rings follow it.
struct Arena {
  Presence presence;

  // See PeerMemory.
  alignas(kNoFalseSharing) std::atomic<int> copying_with = -1;
  alignas(kNoFalseSharing) std::atomic<bool> closed = false;
  pid_t pid = 0;
  ino_t pid_namespace = 0;
  uint64_t probe_address = 0;
  uint64_t probe_value = 0;

  std::atomic<bool> departed = false;

  // Only in the first arena. Until it is set, no rank has to look at all the others.
  std::atomic<bool> any_gave_up = false;
  // Why the rank gave up: the text is written once, and then its length is released.
  std::atomic<uint32_t> failure_length = 0;
  std::array<char, 1024> failure;

  std::array<Ticket, kTickets> tickets;
  alignas(4096) std::array<std::array<std::byte, kStagingBufferBytes>, kStagingBuffers> staging;
};

class Segment {
 public:
  // Nothing if that many ranks do not fit.
  static std::optional<size_t> FileBytes(int ranks);

  // Maps the file, takes this rank's lifeline and commits its arena, so that the pages lie near it
  // and a shortage shows here and not as SIGBUS. The board commits its blocks as it needs them.
  // Null on failure.
  static std::unique_ptr<Segment> Join(FileDescriptor file, int rank, int ranks);

  Segment(FileDescriptor file, std::byte* base, int rank, int ranks);
  ~Segment();

  // Ranks here count within the host.
  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  Arena& arena(int rank) const { return *reinterpret_cast<Arena*>(base_ + rank * arena_bytes_); }
  Arena& mine() const { return arena(rank_); }
  Ring RingBetween(int writer, int reader) const;
  std::span<std::byte> BoardOf(int rank) const;
  Board MakeBoard(std::span<const int> world_ranks) const;

  // Maps the ring to `reader` in one go. Otherwise every few messages would meet a page fault.
  void MapRingTo(int reader) const;

  // The lifeline is a lock on the file, which the kernel drops when the process ends and keeps
  // while it is stopped. It involves no process id, so it holds across namespaces.
  bool IsAlive(int rank) const;

 private:
  FileDescriptor file_;
  std::byte* base_;
  int rank_;
  int ranks_;
  size_t arena_bytes_;
};

}  // namespace tutti::core::shm
