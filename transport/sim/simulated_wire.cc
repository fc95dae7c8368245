#include "transport/sim/simulated_wire.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string>

#include "base/error.h"

namespace tutti::core {
namespace {

Header HeaderOf(const Errand& packet) { return std::bit_cast<Header>(packet.header); }

}  // namespace

bool SimulatedWire::Start(Errand& errand) {
  const int peer = errand.peer;
  if (connections_.insert(peer).second && network_.members_[peer].wire == nullptr) ReportLoss(peer);
  const Duration delay = network_.Delay(rank_, peer, errand.data.size());
  if (errand.kind != Errand::Kind::kPacket) {
    network_.Schedule(delay, rank_, [&errand](SimulatedWire& wire) { wire.Access(errand); });
    return false;
  }
  const Traffic::Depth depth = Count(errand);
  if (network_.random_() % 2 == 0) {
    Transmit(errand, depth);
    return true;
  }
  leaving_.PushBack(errand);
  network_.Schedule(delay, rank_, [&errand, depth](SimulatedWire& wire) {
    errand.Unlink();
    wire.Transmit(errand, depth);
    wire.listener_->OnErrandDone(errand);
  });
  return false;
}

Traffic::Depth SimulatedWire::Count(const Errand& packet) {
  const PacketKind kind = HeaderOf(packet).kind;
  if (kind == PacketKind::kWhole || kind == PacketKind::kOffer || kind == PacketKind::kData) {
    network_.traffic_.CountBytes(rank_, packet.peer, packet.data.size());
  }
  if (!OpensMessage(kind)) return {};
  CountReceipts();
  return network_.traffic_.CountMessage(rank_, packet.peer);
}

void SimulatedWire::CountReceipts() {
  Messenger& messenger = *network_.members_[rank_].messenger;
  std::erase_if(unreceived_, [&](const Unreceived& message) {
    if (!network_.traffic_.Deepens(rank_, message.depth)) return true;
    const Header& header = message.header;
    if (messenger.Probe(header.sender, header.label, Match::kExact) != nullptr) return false;
    network_.traffic_.CountReceipt(rank_, message.depth);
    return true;
  });
}

void SimulatedWire::Transmit(const Errand& packet, const Traffic::Depth& depth) {
  auto arrive = [header = HeaderOf(packet), depth,
                 payload =
                     std::vector(packet.data.begin(), packet.data.end())](SimulatedWire& wire) {
    if (OpensMessage(header.kind)) wire.unreceived_.push_back({header, depth});
    wire.listener_->OnPacket(EncodeHeader(header), payload);
  };
  const Duration delay = network_.Delay(rank_, packet.peer, packet.data.size());
  network_.Schedule(delay, packet.peer, std::move(arrive));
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
    if (HeaderOf(errand).kind == PacketKind::kFailure) Transmit(errand, {});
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
