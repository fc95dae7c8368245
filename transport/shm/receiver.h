// The messages that one peer of this host has offered to this rank. packet.h has the protocol.
#pragma once

#include <span>

#include "base/object_pool.h"
#include "transport/shm/outlet.h"
#include "transport/shm/peer_memory.h"
#include "transport/shm/route_gauge.h"
#include "transport/transport.h"

namespace tutti::core::shm {

struct Receiving : Offer, ListNode<Receiving> {
  OfferPayload offer{};
  Incoming* receive = nullptr;  // Null until matched.
  size_t arrived = 0;
  PooledBytes early;        // What was staged before the match.
  Duration spent{};         // Only if the offer is timed.
  Destination destination;  // For the sender.
  bool pulling = false;
  bool owes_accept = false;
  bool wants_staging = false;
};

class Receiver {
 public:
  Receiver(int peer, Arena& theirs, Outlet& outlet, ObjectPool<Receiving>& pool,
           const PeerMemory& memory, BlockPool& blocks)
      : outlet_(outlet),
        theirs_(theirs),
        pool_(pool),
        memory_(memory),
        blocks_(blocks),
        peer_(peer) {}

  bool busy() const { return !matched_.empty(); }

  // Whether the peer has more to stage for a receive that is waiting.
  bool AwaitsChunks() const;

  // Null or false if the packet makes no sense.
  Receiving* OnOffer(const OfferPayload& offer);
  bool OnData(const Piece& piece, std::span<const std::byte> payload);
  bool OnPushed(const Piece& piece);

  void Accept(Receiving& receiving, Incoming& receive);

  // Answers or pulls once, if it can.
  bool Advance();

  // The sender is away: fetch what it would have staged.
  void TakeOver();

  void Abandon(const absl::Status& cause);

 private:
  Destination DestinationFor(const OfferPayload& offer, const Incoming& receive) const;
  bool SendAccept(Receiving& receiving);
  bool Pull(Receiving& receiving);
  Receiving* Find(const Piece& piece, size_t bytes) const;
  bool Copy(Receiving& receiving, const ByteRange& range) const;
  bool FinishIfDone(Receiving& receiving);

  IntrusiveList<Receiving, Receiving> matched_;
  IntrusiveList<Receiving, Receiving> unmatched_;
  Outlet& outlet_;
  Arena& theirs_;
  ObjectPool<Receiving>& pool_;
  const PeerMemory& memory_;
  BlockPool& blocks_;
  int peer_;
};

}  // namespace tutti::core::shm
