// The network protocol over the native MPI's point-to-point calls, for fabrics that UCX does not
// drive. These are the only calls to the native MPI that are made under the engine lock.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/block_pool.h"
#include "base/lifeline.h"
#include "coll/sched/scheduler.h"
#include "mpi/native.h"
#include "transport/net/wire.h"

namespace tutti::core::mpi {

class NativeWire final : public Wire {
 public:
  // Collective over `world`, which is a copy of the program's.
  NativeWire(MPI_Comm world, BlockPool& blocks, double link_timeout_seconds);
  NativeWire(const NativeWire&) = delete;
  NativeWire& operator=(const NativeWire&) = delete;
  ~NativeWire() override;

  // Whether this thread is inside one of the wire's calls, and so holds the engine lock.
  static bool IsCalling();

  WireTraits traits() const override { return {.packet_bytes = kPacketBytes}; }
  void Listen(WireListener& listener) override { listener_ = &listener; }
  bool Start(WireOperation& operation) override;
  MemoryRegion* Register(std::span<std::byte> /*memory*/) override { return nullptr; }
  void Deregister(MemoryRegion& /*region*/) override {}
  bool Poll() override;
  std::optional<int> Arm() override;
  void CheckPeers() override;
  void Close(const std::function<bool()>& settled) override;

 private:
  static constexpr size_t kPacketBytes = 256 << 10;
  static constexpr size_t kReceives = 8;
  static constexpr unsigned kIdlePollsBetweenProbes = 16;

  // A packet's header and payload, end to end.
  struct Packet {
    PooledBytes bytes;
    WireOperation* operation = nullptr;  // Of a send.
  };

  bool MayCall() const;
  void WatchNextRank(double link_timeout_seconds);
  void PostReceive(PooledBytes inbox);
  void ReceiveOverflow();
  void Send(WireOperation& operation);
  bool TakeArrival();
  bool EndSends();
  void Check(int code, int peer);

  BlockPool& blocks_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  bool open_to_progress_thread_ = false;
  WireListener* listener_ = nullptr;
  // The native MPI need not tell of a rank's death. In a ring of watchers, none goes unseen.
  Lifeline lifeline_;
  int next_rank_ = 0;
  std::string next_host_;
  std::vector<MPI_Request> receives_;  // In the order posted, which is the order of matching.
  std::vector<PooledBytes> inboxes_;   // By index in receives_.
  unsigned idle_polls_ = 0;
  std::vector<MPI_Request> sends_;
  std::vector<Packet> outgoing_;  // By index in sends_.
  std::vector<int> ended_;
  IntrusiveList<WireOperation, WireOperation> deferred_;  // Until a thread that may call polls.
};

// The engine lock for a callback from the native MPI. MPICH destroys a freed handle whenever its
// last call ends, which may be inside a call of the wire, and that holds the lock already.
class CallbackGuard {
 public:
  explicit CallbackGuard(Scheduler& scheduler) {
    if (!NativeWire::IsCalling()) guard_.emplace(scheduler);
  }

 private:
  std::optional<EngineGuard> guard_;
};

}  // namespace tutti::core::mpi
