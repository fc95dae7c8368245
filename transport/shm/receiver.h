// The messages that one peer of this host is sending to this rank. packet.h has the protocol.
#pragma once

#include <span>

#include "base/object_pool.h"
#include "transport/shm/peer_memory.h"
#include "transport/shm/send_channel.h"
#include "transport/transport.h"

namespace tutti::core::shm {

struct ReceiveState : Rendezvous, ListNode<ReceiveState> {
  HashLink<ReceiveState> hashed;
  ReadyToSend rts{};
  Incoming* receive = nullptr;  // Null until matched.
  size_t arrived = 0;
  PooledBytes early;          // What was staged before the match.
  RemoteAddress destination;  // For the sender.
  bool pulling = false;
  bool owes_cts = false;
  bool wants_staging = false;
};

class Receiver {
 public:
  Receiver(int peer, Arena& theirs, SendChannel& send_channel, ObjectPool<ReceiveState>& pool,
           const PeerMemory& memory, BlockPool& blocks)
      : send_channel_(send_channel),
        theirs_(theirs),
        pool_(pool),
        memory_(memory),
        blocks_(blocks),
        peer_(peer) {}

  bool busy() const { return !working_.empty() || !waiting_.empty(); }

  // Null or false if the packet makes no sense.
  ReceiveState* OnReadyToSend(const ReadyToSend& rts);
  bool OnData(const Chunk& chunk, std::span<const std::byte> payload);
  bool OnPushed(const Chunk& chunk);

  void StartReceive(ReceiveState& receiving, Incoming& receive);

  // Answers or pulls once, if it can.
  bool Advance();

  // The sender is away: fetch what it would have staged.
  void TakeOver();

  void Abandon(const absl::Status& cause);

 private:
  RemoteAddress DestinationFor(const ReadyToSend& rts, const Incoming& receive) const;
  bool SendClearToSend(ReceiveState& receiving);
  bool Pull(ReceiveState& receiving);
  ReceiveState* Find(const Chunk& chunk, size_t bytes) const;
  bool FinishIfDone(ReceiveState& receiving);

  // Those that a receive has matched.
  IntrusiveList<ReceiveState, ReceiveState> working_;
  IntrusiveList<ReceiveState, ReceiveState> waiting_;  // For the sender.
  IntrusiveHash<ReceiveState> by_id_;
  SendChannel& send_channel_;
  Arena& theirs_;
  ObjectPool<ReceiveState>& pool_;
  const PeerMemory& memory_;
  BlockPool& blocks_;
  int peer_;
};

}  // namespace tutti::core::shm
