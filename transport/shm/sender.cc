#include "transport/shm/sender.h"

#include <numeric>

namespace tutti::core::shm {
namespace {

// A claim is an atomic operation, which waits for the last chunk's stores; so stage a few on each.
constexpr size_t kStagedClaimBytes = 64 << 10;
constexpr size_t kMaxPush = 1 << 20;

}  // namespace

SenderPools::SenderPools(Arena& mine) : arena(mine), idle_tickets(kTickets) {
  std::iota(idle_tickets.rbegin(), idle_tickets.rend(), 0);
}

[[gnu::hot]] void Sender::Send(Outgoing& message) {
  SendState& sending = pools_.sendings.Take();
  sending.message = &message;
  sending.rts.ticket = kNoTicket;
  ++unfinished_;
  unannounced_.PushBack(sending);
  Announce();
}

bool Sender::Advance() {
  bool moved = Announce();
  while (!working_.empty()) {
    SendState& sending = working_.front();
    if (Claim(sending)) return Move(sending) || moved;
    sending.Unlink();
    waiting_.PushBack(sending);
  }
  return moved;
}

[[gnu::hot]] bool Sender::Announce() {
  bool announced = false;
  while (!unannounced_.empty() && send_channel_.HasRoom()) {
    announced = true;
    SendState& sending = unannounced_.front();
    const Outgoing& message = *sending.message;
    const bool synchronous = send_channel_.IsCongested();
    if (!synchronous && message.data.size() <= kEagerBytes &&
        send_channel_.WriteEager(message.match_key, message.data)) {
      Finish(sending, absl::OkStatus());
      continue;
    }
    PrepareReadyToSend(sending, synchronous);
    by_id_.Insert(sending, sending.rts.id);
    send_channel_.Write({.kind = PacketKind::kReadyToSend, .match_key = message.match_key},
                        sending.rts);
    sending.Unlink();
    working_.PushBack(sending);
  }
  return announced;
}

[[gnu::hot]] void Sender::PrepareReadyToSend(SendState& sending, bool synchronous) {
  const Outgoing& message = *sending.message;
  const size_t bytes = message.data.size();
  const bool pullable = bytes != 0 && !pools_.idle_tickets.empty();
  const RemoteAddress source = pullable ? memory_.Locate(message.data) : RemoteAddress{};
  sending.plan = PlanCopy(message, source.space);
  sending.rts = {.bytes = bytes,
                 .source = source,
                 .id = pools_.next_id++,
                 .ticket = kNoTicket,
                 .staged = sending.plan.staged,
                 .synchronous = synchronous,
                 .both_copy = sending.plan.both_copy};
  sending.claims = &sending.private_claims;
  if (source.space != RemoteAddress::kUnreachable) {
    sending.rts.ticket = pools_.idle_tickets.back();
    pools_.idle_tickets.pop_back();
    sending.claims = &pools_.arena.tickets[sending.rts.ticket];
  }
  sending.claims->Reset(sending.key());
  sending.claimed = {};
  sending.moved = 0;
  sending.destination = {};
  sending.cleared = false;
}

// Whether there is something for this side to move.
bool Sender::Claim(SendState& sending) const {
  if (sending.claimed.bytes != 0) return true;
  size_t bytes = kStagedClaimBytes;
  if (sending.destination.reachable()) {
    bytes = std::min(sending.rts.ShareOfOneSide(), kMaxPush);
  } else if (!sending.rts.staged ||
             (!sending.cleared && sending.claimed.position >= sending.rts.UnaskedBytes())) {
    return false;
  }
  const ByteRange range = sending.claims->ClaimFront(sending.key(), bytes);
  if (range.bytes != 0) sending.claimed = range;
  return range.bytes != 0;
}

bool Sender::Move(SendState& sending) {
  if (!send_channel_.HasRoom()) return false;
  const Convertor& data = sending.message->data;
  ByteRange& claimed = sending.claimed;
  Chunk chunk{claimed.position, static_cast<uint32_t>(claimed.bytes), sending.rts.id};
  size_t bytes = claimed.bytes;
  if (!sending.destination.reachable()) {
    // A grain of a huge message is larger than what may be staged unasked.
    if (!sending.cleared && claimed.position >= sending.rts.UnaskedBytes()) {
      sending.Unlink();
      waiting_.PushBack(sending);
      return true;
    }
    bytes = send_channel_.WriteSome(
        {.kind = PacketKind::kData, .chunk = chunk},
        data.Slice(claimed.position, std::min(bytes, sending.plan.chunk_bytes)));
    if (bytes == 0) return false;
  } else if (memory_.Push(peer_, sending.destination, claimed, data)) {
    send_channel_.Write({.kind = PacketKind::kPushed, .chunk = chunk});
  } else {
    sending.destination = {};
    sending.rts.staged = true;
    return true;
  }
  claimed = {claimed.position + bytes, claimed.bytes - bytes};
  sending.moved += bytes;
  FinishIfDone(sending);
  return true;
}

bool Sender::OnClearToSend(uint32_t id, const ClearToSend& cts) {
  SendState* sending = by_id_.Find(id);
  if (sending == nullptr) return true;  // All of it had been staged already.
  sending->cleared = true;
  if (sending->message->route != Route::kStaged) sending->destination = cts.destination;
  sending->rts.staged |= cts.wants_staging;
  sending->Unlink();
  working_.PushBack(*sending);
  FinishIfDone(*sending);
  return cts.destination.space <= RemoteAddress::kSharedHeap;
}

bool Sender::OnPulled(const Chunk& chunk) {
  SendState* sending = by_id_.Find(chunk.id);
  if (sending == nullptr || chunk.bytes > sending->rts.bytes - sending->moved) return false;
  sending->cleared = true;
  sending->moved += chunk.bytes;
  FinishIfDone(*sending);
  return true;
}

void Sender::FinishIfDone(SendState& sending) {
  if (sending.moved != sending.rts.bytes) return;
  if (!sending.cleared && sending.rts.synchronous) return;
  Finish(sending, absl::OkStatus());
}

void Sender::Finish(SendState& sending, const absl::Status& status) {
  if (sending.rts.ticket != kNoTicket) pools_.idle_tickets.push_back(sending.rts.ticket);
  sending.Unlink();
  if (sending.hashed.linked()) by_id_.Erase(sending);
  --unfinished_;
  pools_.sendings.Return(sending);
  sending.message->Finish(status);
}

void Sender::Abandon(const absl::Status& cause) {
  for (const auto* list : {&unannounced_, &working_, &waiting_}) {
    for (SendState& sending : *list) Finish(sending, cause);
  }
}

}  // namespace tutti::core::shm
