#include "transport/shm/receiver.h"

#include <algorithm>

#include "base/valgrind.h"

namespace tutti::core::shm {
namespace {

constexpr size_t kLargestPull = 1 << 20;
// What cannot land in place goes through a buffer, which should stay in the cache.
constexpr size_t kLargestBouncedPull = 128 << 10;
// A sender that helps to combine has to fetch the receiver's operand, which pays only once the
// operands outgrow a core's own cache.
constexpr size_t kLeastSharedCombiningBytes = 256 << 10;

}  // namespace

bool Receiver::AwaitsChunks() const {
  for (const Receiving& receiving : matched_) {
    const bool staged =
        receiving.offer.staged && !receiving.pulling && !receiving.destination.reachable();
    if (staged && receiving.arrived != receiving.offer.bytes) return true;
  }
  return false;
}

Receiving* Receiver::OnOffer(const OfferPayload& offer) {
  const bool pullable = offer.ticket != kNoTicket;
  if (pullable ? offer.ticket >= kTickets : !offer.staged) return nullptr;
  Receiving& receiving = pool_.Take();
  receiving.offer = offer;
  receiving.receive = nullptr;
  receiving.arrived = 0;
  receiving.spent = {};
  unmatched_.PushBack(receiving);
  return &receiving;
}

bool Receiver::OnData(const Piece& piece, std::span<const std::byte> payload) {
  Receiving* receiving = Find(piece, payload.size());
  if (receiving == nullptr) return false;
  if (receiving->receive != nullptr) {
    const Stopwatch stopwatch(receiving->offer.timed, receiving->spent);
    receiving->receive->Deliver(piece.position, payload, receiving->offer.near);
  } else {
    // The last chunk may start just below the limit.
    const size_t capacity = std::min(receiving->offer.bytes, kUnaskedBytes + kStagingBufferBytes);
    if (piece.position != receiving->arrived || piece.position + payload.size() > capacity) {
      return false;
    }
    if (receiving->early.data() == nullptr) receiving->early = PooledBytes(blocks_, capacity);
    const Stopwatch stopwatch(receiving->offer.timed, receiving->spent);
    CopyBytes(receiving->early.data() + piece.position, payload.data(), payload.size());
  }
  receiving->arrived += payload.size();
  FinishIfDone(*receiving);
  return true;
}

bool Receiver::OnPushed(const Piece& piece) {
  Receiving* receiving = Find(piece, piece.bytes);
  if (receiving == nullptr || receiving->receive == nullptr) return false;
  const Convertor& data = receiving->receive->data;
  if (data.contiguous()) MarkWrittenByPeer(data.data() + piece.position, piece.bytes);
  receiving->arrived += piece.bytes;
  FinishIfDone(*receiving);
  return true;
}

void Receiver::Accept(Receiving& receiving, Incoming& receive) {
  const OfferPayload& offer = receiving.offer;
  receiving.Unlink();
  matched_.PushBack(receiving);
  receiving.receive = &receive;
  receiving.destination = DestinationFor(offer, receive);
  const bool reachable = receiving.destination.reachable();
  receiving.pulling = !offer.staged && !(reachable && offer.copier == Copier::kSender);
  receiving.wants_staging = false;
  receiving.owes_accept =
      offer.staged ? offer.synchronous || offer.bytes > kUnaskedBytes : reachable;
  if (receiving.owes_accept) SendAccept(receiving);
  const PooledBytes early = std::move(receiving.early);
  if (early.data() != nullptr) receive.Deliver(0, {early.data(), receiving.arrived});
  FinishIfDone(receiving);
}

bool Receiver::Advance() {
  for (Receiving& receiving : matched_) {
    if (receiving.owes_accept) {
      if (!SendAccept(receiving)) return false;
      FinishIfDone(receiving);
      return true;
    }
    if (FinishIfDone(receiving) || (receiving.pulling && Pull(receiving))) return true;
  }
  return false;
}

void Receiver::TakeOver() {
  for (Receiving& receiving : matched_) {
    receiving.pulling = receiving.offer.ticket != kNoTicket && !receiving.wants_staging;
  }
}

Destination Receiver::DestinationFor(const OfferPayload& offer, const Incoming& receive) const {
  if (receive.message_bytes > receive.data.size()) return {};
  // A sender that stages from the heap has decided against a single copy.
  if (offer.staged && offer.source.space == RemoteAddress::kSharedHeap) return {};
  if (!offer.staged && offer.copier == Copier::kReceiver) return {};
  const RemoteAddress data = memory_.Locate(receive.data);
  const bool in_heap = data.space == RemoteAddress::kSharedHeap;
  const bool shares_work = !offer.staged && offer.copier == Copier::kBoth;
  if (receive.combiner == nullptr)
    return in_heap || shares_work ? Destination{data} : Destination{};
  if (!in_heap || !shares_work || offer.bytes < kLeastSharedCombiningBytes) return {};
  const RemoteAddress operand = memory_.Locate({receive.operand, offer.bytes});
  if (operand.space != RemoteAddress::kSharedHeap) return {};
  return {data, operand, receive.operand_first, receive.stores};
}

bool Receiver::SendAccept(Receiving& receiving) {
  const OfferPayload& offer = receiving.offer;
  const AcceptPayload accept{receiving.destination, receiving.wants_staging};
  receiving.owes_accept =
      !outlet_.Write({.kind = PacketKind::kAccept, .piece = {0, 0, offer.offer}}, accept);
  return !receiving.owes_accept;
}

bool Receiver::Pull(Receiving& receiving) {
  if (!outlet_.HasRoom()) return false;
  const OfferPayload& offer = receiving.offer;
  const bool in_place =
      receiving.receive->takes_raw_bytes() || offer.source.space == RemoteAddress::kSharedHeap;
  const size_t share = receiving.destination.reachable() ? offer.ShareOfOneSide() : offer.bytes;
  Claims& claims = theirs_.tickets[offer.ticket];
  const Claims::Key key{offer.offer, offer.bytes};
  const ByteRange range =
      claims.ClaimBack(key, std::min(share, in_place ? kLargestPull : kLargestBouncedPull));
  if (range.bytes == 0) {
    receiving.pulling = false;
    return false;
  }
  if (!Copy(receiving, range)) {
    // The kernel cannot pin every kind of memory.
    claims.ReturnBack(key, range);
    receiving.pulling = false;
    receiving.destination = {};
    receiving.wants_staging = receiving.owes_accept = true;
    return true;
  }
  outlet_.Write({.kind = PacketKind::kPulled,
                 .piece = {range.position, static_cast<uint32_t>(range.bytes), offer.offer}});
  receiving.arrived += range.bytes;
  FinishIfDone(receiving);
  return true;
}

bool Receiver::Copy(Receiving& receiving, const ByteRange& range) const {
  const Stopwatch stopwatch(receiving.offer.timed, receiving.spent);
  return memory_.Pull(peer_, receiving.offer, range, *receiving.receive);
}

// The offer that `bytes` at the piece's position belong to, if they fit it.
Receiving* Receiver::Find(const Piece& piece, size_t bytes) const {
  for (const auto* list : {&matched_, &unmatched_}) {
    for (Receiving& receiving : *list) {
      if (receiving.offer.offer != piece.offer) continue;
      const size_t size = receiving.offer.bytes;
      const bool fits = bytes <= size - receiving.arrived && piece.position <= size - bytes;
      return fits ? &receiving : nullptr;
    }
  }
  return nullptr;
}

bool Receiver::FinishIfDone(Receiving& receiving) {
  const OfferPayload& offer = receiving.offer;
  if (receiving.receive == nullptr || receiving.arrived != offer.bytes) return false;
  if (receiving.owes_accept && offer.synchronous) return false;
  if (offer.timed && !outlet_.Write({.kind = PacketKind::kReport, .piece = {0, 0, offer.offer}},
                                    receiving.spent)) {
    return false;
  }
  receiving.Unlink();
  pool_.Return(receiving);
  receiving.receive->Finish(absl::OkStatus());
  return true;
}

void Receiver::Abandon(const absl::Status& cause) {
  while (!matched_.empty()) matched_.PopFront().receive->Finish(cause);
}

}  // namespace tutti::core::shm
