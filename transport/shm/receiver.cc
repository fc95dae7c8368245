#include "transport/shm/receiver.h"

#include <algorithm>

#include "base/valgrind.h"

namespace tutti::core::shm {
namespace {

constexpr size_t kMaxPull = 1 << 20;
// What cannot land in place goes through a buffer, which should stay in the cache.
constexpr size_t kMaxBouncedPull = 128 << 10;

}  // namespace

ReceiveState* Receiver::OnReadyToSend(const ReadyToSend& rts) {
  const bool pullable = rts.ticket != kNoTicket;
  if (pullable ? rts.ticket >= kTickets : !rts.staged) return nullptr;
  ReceiveState& receiving = pool_.Take();
  receiving.rts = rts;
  receiving.receive = nullptr;
  receiving.arrived = 0;
  by_id_.Insert(receiving, rts.id);
  return &receiving;
}

bool Receiver::OnData(const Chunk& chunk, std::span<const std::byte> payload) {
  ReceiveState* receiving = Find(chunk, payload.size());
  if (receiving == nullptr) return false;
  if (receiving->receive != nullptr) {
    receiving->receive->Deliver(chunk.position, payload);
  } else {
    // The last chunk may start just below the limit.
    const size_t capacity = std::min(receiving->rts.bytes, kUnaskedBytes + kStagingBufferBytes);
    if (chunk.position != receiving->arrived || chunk.position + payload.size() > capacity) {
      return false;
    }
    if (receiving->early.data() == nullptr) receiving->early = PooledBytes(blocks_, capacity);
    CopyBytes(receiving->early.data() + chunk.position, payload.data(), payload.size());
  }
  receiving->arrived += payload.size();
  FinishIfDone(*receiving);
  return true;
}

bool Receiver::OnPushed(const Chunk& chunk) {
  ReceiveState* receiving = Find(chunk, chunk.bytes);
  if (receiving == nullptr || receiving->receive == nullptr) return false;
  const Convertor& data = receiving->receive->data;
  if (data.contiguous()) MarkWrittenByPeer(data.data() + chunk.position, chunk.bytes);
  receiving->arrived += chunk.bytes;
  FinishIfDone(*receiving);
  return true;
}

void Receiver::StartReceive(ReceiveState& receiving, Incoming& receive) {
  const ReadyToSend& rts = receiving.rts;
  working_.PushBack(receiving);
  receiving.receive = &receive;
  receiving.destination = DestinationFor(rts, receive);
  const bool reachable = receiving.destination.reachable();
  receiving.pulling = !rts.staged;
  receiving.wants_staging = false;
  receiving.owes_cts = rts.staged ? rts.synchronous || rts.bytes > kUnaskedBytes : reachable;
  if (receiving.owes_cts) SendClearToSend(receiving);
  const PooledBytes early = std::move(receiving.early);
  if (early.data() != nullptr) receive.Deliver(0, {early.data(), receiving.arrived});
  FinishIfDone(receiving);
}

bool Receiver::Advance() {
  while (!working_.empty()) {
    ReceiveState& receiving = working_.front();
    if (receiving.owes_cts) {
      if (!SendClearToSend(receiving)) return false;
      FinishIfDone(receiving);
      return true;
    }
    if (FinishIfDone(receiving) || (receiving.pulling && Pull(receiving))) return true;
    if (receiving.pulling || receiving.arrived == receiving.rts.bytes) return false;  // No room.
    waiting_.PushBack(working_.PopFront());
  }
  return false;
}

void Receiver::TakeOver() {
  while (!waiting_.empty()) working_.PushBack(waiting_.PopFront());
  for (ReceiveState& receiving : working_) {
    receiving.pulling = receiving.rts.ticket != kNoTicket && !receiving.wants_staging;
  }
}

RemoteAddress Receiver::DestinationFor(const ReadyToSend& rts, const Incoming& receive) const {
  const bool sender_pushes = !rts.staged && rts.both_copy && receive.takes_raw_bytes();
  return sender_pushes ? memory_.Locate(receive.data) : RemoteAddress{};
}

bool Receiver::SendClearToSend(ReceiveState& receiving) {
  const ReadyToSend& rts = receiving.rts;
  const ClearToSend cts{receiving.destination, receiving.wants_staging};
  receiving.owes_cts =
      !send_channel_.Write({.kind = PacketKind::kClearToSend, .chunk = {0, 0, rts.id}}, cts);
  return !receiving.owes_cts;
}

bool Receiver::Pull(ReceiveState& receiving) {
  if (!send_channel_.HasRoom()) return false;
  const ReadyToSend& rts = receiving.rts;
  const bool in_place =
      receiving.receive->takes_raw_bytes() || rts.source.space == RemoteAddress::kSharedHeap;
  const size_t share = receiving.destination.reachable() ? rts.ShareOfOneSide() : rts.bytes;
  Claims& claims = theirs_.tickets[rts.ticket];
  const Claims::Key key{rts.id, rts.bytes};
  const ByteRange range =
      claims.ClaimBack(key, std::min(share, in_place ? kMaxPull : kMaxBouncedPull));
  if (range.bytes == 0) {
    receiving.pulling = false;
    return false;
  }
  if (!memory_.Pull(peer_, rts, range, *receiving.receive)) {
    // The kernel cannot pin every kind of memory.
    claims.ReturnBack(key, range);
    receiving.pulling = false;
    receiving.destination = {};
    receiving.wants_staging = receiving.owes_cts = true;
    return true;
  }
  send_channel_.Write({.kind = PacketKind::kPulled,
                       .chunk = {range.position, static_cast<uint32_t>(range.bytes), rts.id}});
  receiving.arrived += range.bytes;
  FinishIfDone(receiving);
  return true;
}

// The message that `bytes` at the chunk's position belong to, if they fit it.
ReceiveState* Receiver::Find(const Chunk& chunk, size_t bytes) const {
  return by_id_.Find(chunk.id, [&](const ReceiveState& receiving) {
    const size_t size = receiving.rts.bytes;
    return bytes <= size - receiving.arrived && chunk.position <= size - bytes;
  });
}

bool Receiver::FinishIfDone(ReceiveState& receiving) {
  const ReadyToSend& rts = receiving.rts;
  if (receiving.receive == nullptr || receiving.arrived != rts.bytes) return false;
  receiving.Unlink();
  if (receiving.owes_cts && rts.synchronous) {
    working_.PushBack(receiving);
    return false;
  }
  by_id_.Erase(receiving);
  pool_.Return(receiving);
  receiving.receive->Finish(absl::OkStatus());
  return true;
}

void Receiver::Abandon(const absl::Status& cause) {
  for (auto* list : {&working_, &waiting_}) {
    while (!list->empty()) list->PopFront().receive->Finish(cause);
  }
}

}  // namespace tutti::core::shm
