#include "transport/messenger.h"

#include <algorithm>

#include "transport/loopback.h"

namespace tutti::core {
namespace {

bool Takes(const MatchKey& wanted, Match match, const MatchKey& match_key) {
  if (match == Match::kExact) return wanted.WithoutSignature() == match_key.WithoutSignature();
  return wanted.context == match_key.context &&
         (match == Match::kAnySourceOrTag || wanted.fragment_or_tag == match_key.fragment_or_tag);
}

Incoming* FirstTaker(MatchQueue<Incoming, Transfer>& receives, const MatchKey& match_key) {
  return receives.Find(match_key, [&](const Incoming& receive) {
    return Takes(receive.match_key, receive.match, match_key);
  });
}

Arrival* FirstTaken(Mailbox& mailbox, const MatchKey& wanted, Match match) {
  return mailbox.unexpected.Find(
      wanted, [&](const Arrival& arrival) { return Takes(wanted, match, arrival.match_key); });
}

}  // namespace

Messenger::Messenger(Scheduler& scheduler, int rank, int ranks)
    : scheduler_(scheduler), mailboxes_(ranks), rank_(rank), ranks_(ranks) {
  transports_.push_back(std::make_unique<Loopback>(*this));
}

void Messenger::Attach(std::unique_ptr<Transport> transport) {
  scheduler_.AddSource(*transports_.emplace_back(std::move(transport)));
}

Mailbox& Messenger::OpenMailbox(int peer) {
  const auto reaches = [peer](const auto& transport) { return transport->Reaches(peer); };
  Mailbox& mailbox = mailboxes_.Put(peer, std::make_unique<Mailbox>());
  mailbox.transport = std::ranges::find_if(transports_, reaches)->get();
  mailbox.transport->OnFirstContact(peer);
  contacts_.push_back(peer);
  return mailbox;
}

[[gnu::hot]] void Messenger::Send(Outgoing& message) {
  if (!failure_.ok()) return message.Finish(failure_);
  MailboxOf(message.peer).transport->Send(message);
}

void Messenger::MatchOrPost(Incoming& receive) {
  if (!failure_.ok()) return receive.Finish(failure_);
  if (Arrival* arrival = FindArrival(receive.peer, receive.match_key, receive.match)) {
    return Consume(*arrival, receive);
  }
  if (receive.peer != kAnyPeer) return Post(MailboxOf(receive.peer), receive);
  receive.posting_order = next_order_++;
  wildcards_.PushBack(receive);
  for (const auto& transport : transports_) transport->Watch(kAnyPeer);
}

bool Messenger::Withdraw(Incoming& receive) {
  MatchQueue<Incoming, Transfer>& queue = QueueOf(receive);
  const auto is_it = [&](const Incoming& posted) { return &posted == &receive; };
  if (queue.Find(receive.match_key, is_it) == nullptr) return false;
  queue.Remove(receive);
  return true;
}

const Arrival* Messenger::Probe(int peer, const MatchKey& match_key, Match match) {
  return FindArrival(peer, match_key, match);
}

void Messenger::Sweep() {
  if (!failure_.ok()) return;
  for (const auto& transport : transports_) transport->Sweep();
}

void Messenger::Fail(const absl::Status& cause) {
  if (!failure_.ok()) return;
  failure_ = cause;
  for (const auto& transport : transports_) transport->Abandon(failure_);
  while (!wildcards_.empty()) wildcards_.PopFront().Finish(failure_);
  for (const int peer : contacts_) {
    Mailbox& mailbox = mailboxes_[peer];
    while (!mailbox.posted.empty()) mailbox.posted.PopFront().Finish(failure_);
    while (!mailbox.unexpected.empty()) arrivals_.Return(mailbox.unexpected.PopFront());
  }
}

void Messenger::Depart() {
  for (const auto& transport : transports_) transport->Depart();
}

void Messenger::KeepEager(int peer, const MatchKey& match_key, std::span<const std::byte> payload) {
  Arrival& arrival = NewArrival(peer, match_key, payload.size(), payload.size());
  arrival.payload = PooledBytes(scheduler_.blocks(), payload.size());
  CopyBytes(arrival.payload.data(), payload.data(), payload.size());
}

void Messenger::DeliverReadyToSend(int peer, const MatchKey& match_key, size_t bytes,
                                   size_t unasked_bytes, Rendezvous& rendezvous) {
  if (Incoming* receive = TakeReceive(peer, match_key, bytes)) {
    return MailboxOf(peer).transport->StartReceive(rendezvous, *receive);
  }
  NewArrival(peer, match_key, bytes, unasked_bytes).rendezvous = &rendezvous;
}

void Messenger::Bind(Incoming& receive, int peer, const MatchKey& match_key, size_t bytes) {
  receive.peer = peer;
  receive.match_key = match_key;
  SetSize(receive, bytes);
}

Incoming* Messenger::SearchReceives(int peer, const MatchKey& match_key, size_t bytes) {
  Incoming* receive = FirstTaker(MailboxOf(peer).posted, match_key);
  if (Incoming* wildcard = FirstTaker(wildcards_, match_key)) {
    if (receive == nullptr || wildcard->posting_order < receive->posting_order) receive = wildcard;
  }
  if (receive == nullptr) return nullptr;
  QueueOf(*receive).Remove(*receive);
  Bind(*receive, peer, match_key, bytes);
  return receive;
}

// The earliest unexpected message that such a receive takes.
Arrival* Messenger::FindArrival(int peer, const MatchKey& match_key, Match match) {
  if (peer != kAnyPeer) return FirstTaken(MailboxOf(peer), match_key, match);
  Arrival* earliest = nullptr;
  for (const int contact : contacts_) {
    Arrival* arrival = FirstTaken(mailboxes_[contact], match_key, match);
    if (arrival != nullptr && (earliest == nullptr || arrival->order < earliest->order)) {
      earliest = arrival;
    }
  }
  return earliest;
}

Arrival& Messenger::NewArrival(int peer, const MatchKey& match_key, size_t bytes,
                               size_t unasked_bytes) {
  Arrival& arrival = arrivals_.Take();
  arrival.peer = peer;
  arrival.match_key = match_key;
  arrival.bytes = bytes;
  arrival.rendezvous = nullptr;
  arrival.order = next_order_++;
  arrival.backlog = BacklogOf(unasked_bytes);
  Mailbox& mailbox = MailboxOf(peer);
  mailbox.unexpected.PushBack(arrival);
  mailbox.transport->OnBacklog(peer, mailbox.backlog += arrival.backlog);
  return arrival;
}

void Messenger::Consume(Arrival& arrival, Incoming& receive) {
  Mailbox& mailbox = MailboxOf(arrival.peer);
  mailbox.unexpected.Remove(arrival);
  mailbox.transport->OnBacklog(arrival.peer, mailbox.backlog -= arrival.backlog);
  Bind(receive, arrival.peer, arrival.match_key, arrival.bytes);
  Rendezvous* rendezvous = arrival.rendezvous;
  const PooledBytes payload = std::move(arrival.payload);
  arrivals_.Return(arrival);
  if (rendezvous != nullptr) return mailbox.transport->StartReceive(*rendezvous, receive);
  receive.Deliver(0, {payload.data(), receive.message_bytes});
  receive.Finish(absl::OkStatus());
}

}  // namespace tutti::core
