// Matches messages with receives, and picks the transport for each peer.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/object_pool.h"
#include "base/sparse_table.h"
#include "coll/sched/scheduler.h"
#include "transport/board.h"
#include "transport/match_queue.h"
#include "transport/transfer.h"
#include "transport/transport.h"

namespace tutti::core {

// A message that came before its receive.
struct Arrival : ListNode<Arrival> {
  int peer = 0;
  MatchKey match_key;
  size_t bytes = 0;
  size_t backlog = 0;
  uint64_t order = 0;
  HashLink<Arrival> hashed;
  // One of these stands for the message.
  Rendezvous* rendezvous = nullptr;
  PooledBytes payload;
};

// What a rank keeps about one peer, from their first contact on.
struct Mailbox {
  Transport* transport = nullptr;
  MatchQueue<Incoming, Transfer> posted;
  MatchQueue<Arrival, Arrival> unexpected;
  size_t backlog = 0;
};

class Messenger {
 public:
  Messenger(Scheduler& scheduler, int rank, int ranks);

  // A peer is served by the first attached transport that reaches it.
  void Attach(std::unique_ptr<Transport> transport);

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  Scheduler& scheduler() const { return scheduler_; }

  bool TrySend(int peer, const MatchKey& match_key, const Convertor& data) {
    return failure_.ok() && MailboxOf(peer).transport->TrySend(peer, match_key, data);
  }
  void Send(Outgoing& message);

  // Null if this rank shares memory with no other.
  Board* board() const { return board_; }
  void SetBoard(Board& board) { board_ = &board; }

  // Calls `use` with the bytes of a small message, if Transport::Peek finds it. Then nothing need
  // be posted, matched or resumed. No wildcard receive may fit the match key.
  template <class Use>
  [[gnu::always_inline]] bool TryReceive(int peer, const MatchKey& match_key, size_t bytes,
                                         unsigned polls, const Use& use) {
    const Mailbox& mailbox = MailboxOf(peer);
    if (!mailbox.unexpected.empty() || !mailbox.posted.empty() || !failure_.ok()) return false;
    Transport& transport = *mailbox.transport;
    const std::byte* payload = transport.Peek(peer, match_key, bytes, polls);
    if (payload == nullptr) return false;
    use(payload);
    transport.Pop(peer);
    return true;
  }
  void Receive(Incoming& receive) {
    Mailbox* mailbox = receive.peer == kAnyPeer ? nullptr : mailboxes_.Find(receive.peer);
    if (mailbox != nullptr && mailbox->unexpected.empty() && failure_.ok()) [[likely]] {
      return Post(*mailbox, receive);
    }
    MatchOrPost(receive);
  }

  // True if `receive` had not matched yet. Then it is forgotten, and never finished.
  bool Withdraw(Incoming& receive);

  // The message that such a receive would match now, if any. Sweep first to see all there are.
  const Arrival* Probe(int peer, const MatchKey& match_key, Match match);
  void Sweep();

  // Ends every transfer, pending or later, with `cause`, here and on the other ranks. A transport
  // may call this from Poll or a periodic task, where it is ready to be abandoned.
  void Fail(const absl::Status& cause);
  const absl::Status& failure() const { return failure_; }

  void Depart();

  // For transports. `payload` need not outlive the call; `rendezvous` must last until StartReceive
  // or Abandon.
  void DeliverEager(int peer, const MatchKey& match_key, std::span<const std::byte> payload) {
    Incoming* receive = TakeReceive(peer, match_key, payload.size());
    if (receive == nullptr) return KeepEager(peer, match_key, payload);
    receive->Deliver(0, payload);
    receive->Finish(success_);
  }
  // `unasked_bytes` of the message may come before a receive has matched it.
  void DeliverReadyToSend(int peer, const MatchKey& match_key, size_t bytes, size_t unasked_bytes,
                          Rendezvous& rendezvous);
  bool Expects(int peer) const {
    const Mailbox* mailbox = mailboxes_.Find(peer);
    return mailbox != nullptr && !mailbox->posted.empty();
  }
  bool expects_any_peer() const { return !wildcards_.empty(); }

  // For reports. Null for a peer that this rank has had no contact with.
  const Mailbox* mailbox(int peer) const { return mailboxes_.Find(peer); }
  template <class Function>
  void ForEachUnexpected(const Function& function) const {
    for (const int peer : contacts_) mailboxes_[peer].unexpected.ForEach(function);
  }

 private:
  Mailbox& MailboxOf(int peer) {
    Mailbox* mailbox = mailboxes_.Find(peer);
    return mailbox != nullptr ? *mailbox : OpenMailbox(peer);
  }
  Mailbox& OpenMailbox(int peer);
  MatchQueue<Incoming, Transfer>& QueueOf(const Incoming& receive) {
    return receive.peer == kAnyPeer ? wildcards_ : MailboxOf(receive.peer).posted;
  }

  void Post(Mailbox& mailbox, Incoming& receive) {
    receive.posting_order = next_order_++;
    mailbox.posted.PushBack(receive);
    mailbox.transport->Watch(receive.peer);
  }

  // The earliest posted receive that takes the message. Nearly always that is the peer's first.
  Incoming* TakeReceive(int peer, const MatchKey& match_key, size_t bytes) {
    Incoming* receive = MailboxOf(peer).posted.PlainFront();
    if (receive == nullptr || receive->match_key != match_key || !wildcards_.empty()) {
      return SearchReceives(peer, match_key, bytes);
    }
    receive->Unlink();
    SetSize(*receive, bytes);
    return receive;
  }
  void SetSize(Incoming& receive, size_t bytes) {
    receive.message_bytes = bytes;
    if (receive.room == nullptr) return;
    *receive.room = PooledBytes(scheduler_.blocks(), bytes);
    receive.data = {receive.room->data(), bytes};
  }
  void Bind(Incoming& receive, int peer, const MatchKey& match_key, size_t bytes);

  void MatchOrPost(Incoming& receive);
  Incoming* SearchReceives(int peer, const MatchKey& match_key, size_t bytes);
  void KeepEager(int peer, const MatchKey& match_key, std::span<const std::byte> payload);
  Arrival* FindArrival(int peer, const MatchKey& match_key, Match match);
  Arrival& NewArrival(int peer, const MatchKey& match_key, size_t bytes, size_t unasked_bytes);
  void Consume(Arrival& arrival, Incoming& receive);

  Scheduler& scheduler_;
  absl::Status failure_;
  const absl::Status success_;
  SparseTable<Mailbox> mailboxes_;
  MatchQueue<Incoming, Transfer> wildcards_;
  uint64_t next_order_ = 0;
  const int rank_;
  const int ranks_;
  Board* board_ = nullptr;
  std::vector<int> contacts_;
  ObjectPool<Arrival> arrivals_;
  std::vector<std::unique_ptr<Transport>> transports_;
};

}  // namespace tutti::core
