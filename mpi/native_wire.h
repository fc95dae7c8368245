// The network protocol over the native MPI's point-to-point calls, for fabrics that UCX does not
// drive. These are the only calls to the native MPI that are made under the engine lock.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "base/block_pool.h"
#include "mpi/native.h"
#include "transport/net/wire.h"

namespace tutti::core::mpi {

class NativeWire final : public Wire {
 public:
  // Collective over the world.
  explicit NativeWire(BlockPool& blocks);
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
  void Close(const std::function<bool()>& settled) override;

 private:
  static constexpr size_t kPacketBytes = 256 << 10;
  static constexpr size_t kReceives = 8;

  // A packet's header and payload, end to end.
  struct Packet {
    PooledBytes bytes;
    WireOperation* operation = nullptr;  // Of a send.
  };

  bool MayCall() const;
  void PostReceive(size_t index);
  void Send(WireOperation& operation);
  bool TakeArrival();
  bool EndSends();
  void Check(int code, int peer);

  BlockPool& blocks_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  bool open_to_progress_thread_ = false;
  WireListener* listener_ = nullptr;
  // The native MPI fills these in the order posted, so only the oldest need be tested.
  std::array<MPI_Request, kReceives> receives_{};
  std::array<PooledBytes, kReceives> inboxes_;
  size_t oldest_receive_ = 0;
  std::vector<MPI_Request> sends_;
  std::vector<Packet> outgoing_;  // By index in sends_.
  std::vector<int> ended_;
  IntrusiveList<WireOperation, WireOperation> deferred_;  // Until a thread that may call polls.
};

}  // namespace tutti::core::mpi
