#include "transport/sim/simulated_wire.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/error.h"

namespace tutti::core {

bool SimulatedWire::Start(Errand& errand) {
  const int peer = errand.peer;
  if (connections_.insert(peer).second && network_.members_[peer].wire == nullptr) ReportLoss(peer);
  const Duration delay = network_.Delay(rank_, peer, errand.data.size());
  if (errand.kind != Errand::Kind::kPacket) {
    network_.Schedule(delay, rank_, [&errand](SimulatedWire& wire) { wire.Access(errand); });
    return false;
  }
  if (network_.random_() % 2 == 0) {
    Transmit(errand);
    return true;
  }
  leaving_.PushBack(errand);
  network_.Schedule(delay, rank_, [&errand](SimulatedWire& wire) {
    errand.Unlink();
    wire.Transmit(errand);
    wire.listener_->OnErrandDone(errand);
  });
  return false;
}

void SimulatedWire::Transmit(const Errand& errand) {
  const int peer = errand.peer;
  const PacketKind kind = std::bit_cast<Header>(errand.header).kind;
  Traffic& traffic = network_.traffic_;
  const Traffic::Depth depth =
      OpensMessage(kind) ? traffic.CountMessage(rank_, peer) : Traffic::Depth{};
  if (kind == PacketKind::kWhole || kind == PacketKind::kOffer || kind == PacketKind::kData) {
    traffic.CountBytes(rank_, peer, errand.data.size());
  }
  auto arrive = [header = errand.header, depth,
                 payload =
                     std::vector(errand.data.begin(), errand.data.end())](SimulatedWire& wire) {
    wire.network_.traffic_.CountArrival(wire.rank_, depth);
    wire.listener_->OnPacket(header, payload);
  };
  network_.Schedule(network_.Delay(rank_, peer, errand.data.size()), peer, std::move(arrive));
}

void SimulatedWire::Access(Errand& errand) {
  if (network_.members_[errand.peer].wire == nullptr) return;
  Region* region = nullptr;
  std::memcpy(static_cast<void*>(&region), errand.key.data(), sizeof(void*));
  if (errand.position + errand.data.size() > region->memory.size()) {
    Notify("simulation: a get or put touches memory that is not exposed");
    std::abort();
  }
  const std::span remote = region->memory.subspan(errand.position, errand.data.size());
  if (errand.kind == Errand::Kind::kPut) {
    std::ranges::copy(errand.data, remote.begin());
    network_.traffic_.CountBytes(rank_, errand.peer, remote.size());
  } else {
    std::ranges::copy(remote, errand.data.begin());
    network_.traffic_.CountBytes(errand.peer, rank_, remote.size());
  }
  listener_->OnErrandDone(errand);
}

Exposure* SimulatedWire::Expose(std::span<std::byte> memory) {
  // Real registration can fail, and then the protocol must fall back on packets.
  constexpr int kRefuseOneIn = 8;
  if (network_.random_() % kRefuseOneIn == 0) return nullptr;
  Region& region = regions_.Take();
  region.memory = memory;
  region.key = std::as_bytes(std::span(&region.self, 1));
  return &region;
}

void SimulatedWire::Conceal(Exposure& exposure) {
  auto& region = static_cast<Region&>(exposure);
  region.memory = {};
  regions_.Return(region);
}

void SimulatedWire::Close(const std::function<bool()>& /*settled*/) {
  if (network_.members_[rank_].wire == nullptr) return;
  while (!leaving_.empty()) {
    const Errand& errand = leaving_.PopFront();
    if (std::bit_cast<Header>(errand.header).kind == PacketKind::kFailure) Transmit(errand);
  }
  network_.Unplug(rank_);
}

void SimulatedWire::ReportLoss(int peer) {
  network_.Schedule(network_.Delay(rank_, peer, 0), rank_, [peer](SimulatedWire& wire) {
    const std::string text = "rank " + std::to_string(peer) + " died";
    wire.listener_->OnLost(peer, Error(Fault::kPeerFailed, text));
  });
}

}  // namespace tutti::core
