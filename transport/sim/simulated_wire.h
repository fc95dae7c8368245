// One rank's end of a simulated network.
#pragma once

#include <unordered_set>
#include <vector>

#include "base/object_pool.h"
#include "transport/net/wire.h"
#include "transport/sim/simulated_network.h"

namespace tutti::core {

// It reads and writes buffers as late as its contract allows, so that early reuse shows.
class SimulatedWire final : public Wire {
 public:
  SimulatedWire(SimulatedNetwork& network, int rank) : network_(network), rank_(rank) {}

  WireTraits traits() const override { return network_.traits_; }
  void Listen(WireListener& listener) override { listener_ = &listener; }
  bool Start(WireOperation& operation) override;
  MemoryRegion* Register(std::span<std::byte> memory) override;
  void Deregister(MemoryRegion& region) override;
  bool Poll() override { return false; }  // The network calls the listener itself.
  std::optional<int> Arm() override { return -1; }
  void Close(const std::function<bool()>& settled) override;

  WireListener& listener() const { return *listener_; }
  bool connected_to(int peer) const { return connections_.contains(peer); }
  void ReportLoss(int peer);

 private:
  struct Region : MemoryRegion {
    std::span<std::byte> memory;  // Empty once concealed.
    Region* self = this;          // Its bytes are the key.
  };

  void Count(const WireOperation& packet);
  void Transmit(const WireOperation& packet);
  void Access(WireOperation& operation);

  SimulatedNetwork& network_;
  const int rank_;
  WireListener* listener_ = nullptr;
  std::unordered_set<int> connections_;
  IntrusiveList<WireOperation, WireOperation> leaving_;
  ObjectPool<Region> regions_;
};

}  // namespace tutti::core
