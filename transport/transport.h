// Moves messages between ranks, and knows no collective. No call blocks or waits for a peer.
#pragma once

#include "absl/status/status.h"
#include "coll/sched/progress_source.h"
#include "transport/transfer.h"

namespace tutti::core {

// A rank's backlog from a peer is the memory that it holds for messages which came before their
// receives. From this size on, the peer sends no more data unasked, and its sends wait for a match.
inline constexpr size_t kMaxBacklogBytes = 2 << 20;

// What a message that comes with `payload_bytes` of its data adds to the backlog.
constexpr size_t BacklogOf(size_t payload_bytes) { return payload_bytes + 256; }

// A transport's record of a message that has been announced but has not arrived whole.
struct Rendezvous {};

// It hands what arrives to Messenger::DeliverEager or DeliverReadyToSend, in the order sent.
class Transport : public ProgressSource {
 public:
  virtual bool Reaches(int peer) const = 0;
  // This rank is about to have its first business with `peer`.
  virtual void OnFirstContact(int /*peer*/) {}

  // Sends a small message at once if it can: on true, neither `data` nor this rank is needed again.
  virtual bool TrySend(int peer, const MatchKey& match_key, const Convertor& data) = 0;

  // The next message from `peer`, if it turns up within so many polls, has this match key and size,
  // and can be read where it lies. Otherwise null, and nothing has changed. Pop must follow at
  // once.
  virtual const std::byte* Peek(int /*peer*/, const MatchKey& /*match_key*/, size_t /*bytes*/,
                                unsigned /*polls*/) {
    return nullptr;
  }
  virtual void Pop(int /*peer*/) {}

  // Finishes the transfer when the receiver no longer needs this rank or the buffer.
  virtual void Send(Outgoing& message) = 0;

  // A receive has matched the ready-to-send. Delivers all its bytes, then finishes the transfer.
  virtual void StartReceive(Rendezvous& rendezvous, Incoming& receive) = 0;

  // The backlog from `peer` has grown or shrunk.
  virtual void OnBacklog(int /*peer*/, size_t /*bytes*/) {}

  // A receive from `peer` (or kAnyPeer) was posted: listen to it while Messenger::Expects holds.
  virtual void Watch(int peer) = 0;

  // Takes in what has arrived from anybody, expected or not.
  virtual void Sweep() = 0;

  // The job has failed. Tells the peers so, makes sure that none touches a buffer of ours any
  // more, and finishes every transfer with `cause`. No transfer starts after it.
  virtual void Abandon(const absl::Status& cause) = 0;

  // This rank is about to leave in good order, after a last barrier: from now on a peer that
  // vanishes is no failure of the job, and neither is this rank's departure for its peers.
  virtual void Depart() = 0;
};

}  // namespace tutti::core
