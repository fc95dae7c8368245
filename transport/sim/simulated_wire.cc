#include "transport/sim/simulated_wire.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/error.h"

namespace tutti::core {
namespace {

Header HeaderOf(const WireOperation& packet) { return std::bit_cast<Header>(packet.header); }

}  // namespace

bool SimulatedWire::Start(WireOperation& operation) {
  const int peer = operation.peer;
  if (connections_.insert(peer).second && network_.members_[peer].wire == nullptr) ReportLoss(peer);
  const Duration delay = network_.Delay(rank_, peer, operation.data.size());
  if (operation.kind != WireOperation::Kind::kPacket) {
    network_.Schedule(delay, rank_, [&operation](SimulatedWire& wire) { wire.Access(operation); });
    return false;
  }
  Count(operation);
  if (network_.lockstep_ || network_.random_() % 2 == 0) {
    Transmit(operation);
    return true;
  }
  leaving_.PushBack(operation);
  network_.Schedule(delay, rank_, [&operation](SimulatedWire& wire) {
    operation.Unlink();
    wire.Transmit(operation);
    wire.listener_->OnOperationDone(operation);
  });
  return false;
}

void SimulatedWire::Count(const WireOperation& packet) {
  const PacketKind kind = HeaderOf(packet).kind;
  if (kind == PacketKind::kEager || kind == PacketKind::kReadyToSend || kind == PacketKind::kData) {
    network_.traffic_.CountBytes(rank_, packet.peer, packet.data.size());
  }
  if (OpensMessage(kind)) network_.traffic_.CountMessage(rank_, packet.peer);
}

void SimulatedWire::Transmit(const WireOperation& packet) {
  auto arrive =
      [header = HeaderOf(packet), payload = std::vector(packet.data.begin(), packet.data.end())](
          SimulatedWire& wire) { wire.listener_->OnPacket(EncodeHeader(header), payload); };
  const Duration delay = network_.Delay(rank_, packet.peer, packet.data.size());
  network_.Schedule(delay, packet.peer, std::move(arrive));
}

void SimulatedWire::Access(WireOperation& operation) {
  if (network_.members_[operation.peer].wire == nullptr) return;
  Region* region = nullptr;
  std::memcpy(static_cast<void*>(&region), operation.key.data(), sizeof(void*));
  if (operation.position + operation.data.size() > region->memory.size()) {
    Notify("simulation: a get or put touches memory that is not exposed");
    std::abort();
  }
  const std::span remote = region->memory.subspan(operation.position, operation.data.size());
  if (operation.kind == WireOperation::Kind::kPut) {
    std::ranges::copy(operation.data, remote.begin());
    network_.traffic_.CountBytes(rank_, operation.peer, remote.size());
  } else {
    std::ranges::copy(remote, operation.data.begin());
    network_.traffic_.CountBytes(operation.peer, rank_, remote.size());
  }
  listener_->OnOperationDone(operation);
}

MemoryRegion* SimulatedWire::Register(std::span<std::byte> memory) {
  // Real registration can fail, and then the protocol must fall back on packets.
  constexpr int kRefuseOneIn = 8;
  if (network_.random_() % kRefuseOneIn == 0) return nullptr;
  Region& region = regions_.Take();
  region.memory = memory;
  region.key = std::as_bytes(std::span(&region.self, 1));
  return &region;
}

void SimulatedWire::Deregister(MemoryRegion& region) {
  auto& registered = static_cast<Region&>(region);
  registered.memory = {};
  regions_.Return(registered);
}

void SimulatedWire::Close(const std::function<bool()>& /*settled*/) {
  if (network_.members_[rank_].wire == nullptr) return;
  while (!leaving_.empty()) {
    const WireOperation& operation = leaving_.PopFront();
    if (HeaderOf(operation).kind == PacketKind::kFailure) Transmit(operation);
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
