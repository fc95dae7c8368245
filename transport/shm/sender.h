// The messages that this rank is sending to one peer of its host. packet.h has the protocol.
#pragma once

#include <vector>

#include "base/object_pool.h"
#include "transport/shm/copy_plan.h"
#include "transport/shm/peer_memory.h"
#include "transport/shm/send_channel.h"

namespace tutti::core::shm {

struct SendState : ListNode<SendState> {
  Claims::Key key() const { return {rts.id, rts.bytes}; }

  HashLink<SendState> hashed;  // From its ready-to-send on.
  Outgoing* message = nullptr;
  CopyPlan plan{};
  ReadyToSend rts{};
  Claims* claims = nullptr;  // A ticket's, or the private ones if the receiver cannot pull.
  Claims private_claims;
  ByteRange claimed;  // And not moved yet.
  size_t moved = 0;   // By either side.
  RemoteAddress destination;
  bool cleared = false;
};

// What the senders to all peers share.
struct SenderPools {
  explicit SenderPools(Arena& mine);

  Arena& arena;
  std::vector<uint16_t> idle_tickets;
  ObjectPool<SendState> sendings;
  uint32_t next_id = 0;
};

class Sender {
 public:
  Sender(int peer, SendChannel& send_channel, SenderPools& pools, const PeerMemory& memory)
      : send_channel_(send_channel), pools_(pools), memory_(memory), peer_(peer) {}

  bool busy() const { return unfinished_ != 0; }
  // After an Advance that moved nothing.
  bool lacks_room() const { return !unannounced_.empty() || !working_.empty(); }

  bool TrySend(const MatchKey& match_key, const Convertor& data) {
    if (!unannounced_.empty() || send_channel_.IsCongested()) return false;
    return data.size() <= kEagerBytes && send_channel_.WriteEager(match_key, data);
  }
  void Send(Outgoing& message);

  // Moves one chunk, if it can.
  bool Advance();

  // False if the packet makes no sense.
  bool OnClearToSend(uint32_t id, const ClearToSend& cts);
  bool OnPulled(const Chunk& chunk);

  void Abandon(const absl::Status& cause);

 private:
  bool Announce();
  void PrepareReadyToSend(SendState& sending, bool synchronous);
  bool Claim(SendState& sending) const;
  bool Move(SendState& sending);
  void FinishIfDone(SendState& sending);
  void Finish(SendState& sending, const absl::Status& status);

  SendChannel& send_channel_;
  size_t unfinished_ = 0;
  IntrusiveList<SendState, SendState> unannounced_;  // In the order that they must arrive.
  IntrusiveList<SendState, SendState> working_;
  IntrusiveList<SendState, SendState> waiting_;  // For the receiver.
  IntrusiveHash<SendState> by_id_;
  SenderPools& pools_;
  const PeerMemory& memory_;
  int peer_;
};

}  // namespace tutti::core::shm
