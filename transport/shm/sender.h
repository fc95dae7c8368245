// The messages that this rank is sending to one peer of its host. packet.h has the protocol.
#pragma once

#include <vector>

#include "base/object_pool.h"
#include "transport/shm/outlet.h"
#include "transport/shm/peer_memory.h"
#include "transport/shm/route_gauge.h"

namespace tutti::core::shm {

struct Sending : ListNode<Sending> {
  Claims::Key key() const { return {offer.offer, offer.bytes}; }

  Outgoing* message = nullptr;
  OfferPayload offer{};
  Claims* claims = nullptr;  // A ticket's, or the private ones if the receiver cannot pull.
  Claims private_claims;
  ByteRange claimed;  // And not moved yet.
  size_t moved = 0;   // By either side.
  Destination destination;
  bool accepted = false;
  RouteGauge::Record* record = nullptr;  // Only while the report of a timed message is due.
  Duration spent{};
};

// What the senders to all peers share.
struct SenderPools {
  explicit SenderPools(Arena& mine);

  Arena& arena;
  std::vector<uint16_t> idle_tickets;
  ObjectPool<Sending> sendings;
  uint32_t next_offer = 0;
};

class Sender {
 public:
  Sender(int peer, Outlet& outlet, SenderPools& pools, const PeerMemory& memory)
      : outlet_(outlet), pools_(pools), memory_(memory), peer_(peer) {}

  bool busy() const { return unfinished_ != 0; }

  bool TrySend(const Label& label, const Convertor& data) {
    return data.size() <= kWholeBytes && unannounced_.empty() && !outlet_.IsCongested() &&
           outlet_.WriteWhole(label, data);
  }
  void Send(Outgoing& message);

  // Moves one piece, if it can. `tray_due`: this rank has no tray, and the peer is about to send
  // one.
  bool Advance(bool tray_due);

  // False if the packet makes no sense.
  bool OnAccept(uint32_t offer, const AcceptPayload& accept);
  bool OnPulled(const Piece& piece);
  bool OnReport(uint32_t offer, Duration spent);

  void Abandon(const absl::Status& cause);

 private:
  bool Announce();
  void PrepareOffer(Sending& sending, bool synchronous);
  bool ChooseStaging(Sending& sending, RemoteAddress::Space source);
  size_t Stage(Sending& sending, const Piece& piece);
  bool Push(Sending& sending);
  bool Claim(Sending& sending) const;
  bool Move(Sending& sending, bool tray_due);
  Sending* Find(uint32_t offer) const;
  void FinishIfDone(Sending& sending);
  void Finish(Sending& sending, const absl::Status& status);

  Outlet& outlet_;
  size_t unfinished_ = 0;
  IntrusiveList<Sending, Sending> unannounced_;  // In the order that they must arrive.
  IntrusiveList<Sending, Sending> working_;
  IntrusiveList<Sending, Sending> waiting_;  // For the receiver.
  SenderPools& pools_;
  const PeerMemory& memory_;
  int peer_;
  RouteGauge gauge_;
};

}  // namespace tutti::core::shm
