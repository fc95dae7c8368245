#include "transport/shm/sender.h"

#include <bit>
#include <numeric>

namespace tutti::core::shm {
namespace {

// A one-way message is staged in at least four chunks, so that the two copies overlap. In an
// exchange both ranks have work anyway.
constexpr size_t kLeastChunkBytes = 8 << 10;
// A claim is an atomic operation, which waits for the last chunk's stores; so stage a few on each.
constexpr size_t kStagedClaimBytes = 64 << 10;
constexpr size_t kLargestPush = 1 << 20;

}  // namespace

SenderPools::SenderPools(Arena& mine) : arena(mine), idle_tickets(kTickets) {
  std::iota(idle_tickets.rbegin(), idle_tickets.rend(), 0);
}

[[gnu::hot]] void Sender::Send(Outgoing& message) {
  Sending& sending = pools_.sendings.Take();
  sending.message = &message;
  sending.record = nullptr;
  sending.offer.ticket = kNoTicket;
  ++unfinished_;
  unannounced_.PushBack(sending);
  Announce();
}

bool Sender::Advance(bool tray_due) {
  bool moved = Announce();
  while (!working_.empty()) {
    Sending& sending = working_.front();
    if (Claim(sending)) return Move(sending, tray_due) || moved;
    sending.Unlink();
    waiting_.PushBack(sending);
  }
  return moved;
}

[[gnu::hot]] bool Sender::Announce() {
  bool announced = false;
  while (!unannounced_.empty() && outlet_.HasRoom()) {
    announced = true;
    Sending& sending = unannounced_.front();
    const Outgoing& message = *sending.message;
    const bool synchronous = outlet_.IsCongested();
    if (!synchronous && message.data.size() <= kWholeBytes &&
        outlet_.WriteWhole(message.label, message.data)) {
      Finish(sending, absl::OkStatus());
      continue;
    }
    PrepareOffer(sending, synchronous);
    outlet_.Write({.kind = PacketKind::kOffer, .label = message.label}, sending.offer);
    sending.Unlink();
    working_.PushBack(sending);
  }
  return announced;
}

[[gnu::hot]] void Sender::PrepareOffer(Sending& sending, bool synchronous) {
  const Outgoing& message = *sending.message;
  const size_t bytes = message.data.size();
  const bool pullable = bytes != 0 && !pools_.idle_tickets.empty();
  const RemoteAddress source = pullable ? memory_.Locate(message.data) : RemoteAddress{};
  outlet_.PrepareToMeasure();
  const bool staged = ChooseStaging(sending, source.space);
  sending.offer = {.bytes = bytes,
                   .source = source,
                   .offer = pools_.next_offer++,
                   .ticket = kNoTicket,
                   .staged = staged,
                   .synchronous = synchronous,
                   .copier = CopierOf(message, source.space, outlet_.placement()),
                   .timed = sending.record != nullptr,
                   .near = !outlet_.distance().far()};
  sending.claims = &sending.private_claims;
  if (source.space != RemoteAddress::kUnreachable) {
    sending.offer.ticket = pools_.idle_tickets.back();
    pools_.idle_tickets.pop_back();
    sending.claims = &pools_.arena.tickets[sending.offer.ticket];
  }
  sending.claims->Reset(sending.key());
  sending.claimed = {};
  sending.moved = 0;
  sending.destination = {};
  sending.accepted = false;
  sending.spent = {};
}

[[gnu::hot]] bool Sender::ChooseStaging(Sending& sending, RemoteAddress::Space source) {
  const Outgoing& message = *sending.message;
  const Route route = RouteOf(message, source, outlet_.placement());
  if (route != Route::kAuto) return route == Route::kStaged;
  RouteGauge::Record& record =
      gauge_.For(message.purpose, message.data.size(), outlet_.distance().far());
  const RouteGauge::Record::Plan plan = record.Next();
  if (plan.timed) sending.record = &record;
  return plan.staged;
}

// Whether there is something for this side to move.
bool Sender::Claim(Sending& sending) const {
  if (sending.claimed.bytes != 0) return true;
  size_t bytes = kStagedClaimBytes;
  if (sending.destination.reachable()) {
    bytes = std::min(sending.offer.ShareOfOneSide(), kLargestPush);
  } else if (!sending.offer.staged ||
             (!sending.accepted && sending.claimed.position >= sending.offer.UnaskedBytes())) {
    return false;
  }
  const ByteRange range = sending.claims->ClaimFront(sending.key(), bytes);
  if (range.bytes != 0) sending.claimed = range;
  return range.bytes != 0;
}

bool Sender::Move(Sending& sending, bool tray_due) {
  if (!outlet_.HasRoom()) return false;
  ByteRange& claimed = sending.claimed;
  Piece piece{claimed.position, static_cast<uint32_t>(claimed.bytes), sending.offer.offer};
  size_t bytes = claimed.bytes;
  if (!sending.destination.reachable()) {
    // A grain of a huge message is larger than what may be staged unasked.
    if (!sending.accepted && claimed.position >= sending.offer.UnaskedBytes()) {
      sending.Unlink();
      waiting_.PushBack(sending);
      return true;
    }
    // An exchange ends with its slower rank, which staging buffers would slow down further.
    if (tray_due && !sending.message->one_way && sending.message->content == 0) return false;
    bytes = Stage(sending, piece);
    if (bytes == 0) return false;
  } else if (Push(sending)) {
    outlet_.Write({.kind = PacketKind::kPushed, .piece = piece});
  } else {
    sending.destination = {};
    sending.offer.staged = true;
    return true;
  }
  claimed = {claimed.position + bytes, claimed.bytes - bytes};
  sending.moved += bytes;
  outlet_.Measure(bytes);
  FinishIfDone(sending);
  return true;
}

size_t Sender::Stage(Sending& sending, const Piece& piece) {
  const Outgoing& message = *sending.message;
  const size_t chunk_bytes = message.one_way || message.content != 0
                                 ? std::clamp(std::bit_floor(message.data.size() / 4),
                                              kLeastChunkBytes, kStagingBufferBytes)
                                 : kStagingBufferBytes;
  const Convertor chunk =
      message.data.Slice(piece.position, std::min<size_t>(piece.bytes, chunk_bytes));
  Stopwatch stopwatch(sending.offer.timed, sending.spent);
  const size_t bytes =
      outlet_.WriteSome({.kind = PacketKind::kData, .piece = piece}, chunk, message.content);
  if (bytes == 0) stopwatch.Discard();  // Waiting for room is the receiver's time.
  return bytes;
}

bool Sender::Push(Sending& sending) {
  const Outgoing& message = *sending.message;
  const Stopwatch stopwatch(sending.offer.timed, sending.spent);
  const bool streams = message.outgrows_caches || outlet_.distance().favours_streaming();
  return memory_.Push(peer_, sending.destination, sending.claimed, message,
                      streams ? Stores::kStreaming : Stores::kCached);
}

bool Sender::OnAccept(uint32_t offer, const AcceptPayload& accept) {
  Sending* sending = Find(offer);
  if (sending == nullptr) return true;  // All of it had been staged already.
  sending->accepted = true;
  if (sending->message->route != Route::kStaged) sending->destination = accept.destination;
  sending->offer.staged |= accept.wants_staging;
  sending->Unlink();
  working_.PushBack(*sending);
  FinishIfDone(*sending);
  return accept.destination.data.space <= RemoteAddress::kSharedHeap;
}

bool Sender::OnPulled(const Piece& piece) {
  Sending* sending = Find(piece.offer);
  if (sending == nullptr || piece.bytes > sending->offer.bytes - sending->moved) return false;
  sending->accepted = true;
  sending->moved += piece.bytes;
  outlet_.Measure(piece.bytes);
  FinishIfDone(*sending);
  return true;
}

bool Sender::OnReport(uint32_t offer, Duration spent) {
  Sending* sending = Find(offer);
  if (sending == nullptr || sending->record == nullptr) return false;
  const OfferPayload& sent = sending->offer;
  // The two ranks work at once on a one-way message. In an exchange each has both parts to do.
  spent = sending->message->one_way ? std::max(spent, sending->spent) : spent + sending->spent;
  spent = WithAftermath(spent, sent.staged, *sending->message, outlet_.placement());
  std::exchange(sending->record, nullptr)->Report(sent.staged, spent, sent.bytes);
  FinishIfDone(*sending);
  return true;
}

Sending* Sender::Find(uint32_t offer) const {
  for (const auto* list : {&working_, &waiting_}) {
    for (Sending& sending : *list) {
      if (sending.offer.offer == offer) return &sending;
    }
  }
  return nullptr;
}

void Sender::FinishIfDone(Sending& sending) {
  if (sending.moved != sending.offer.bytes || sending.record != nullptr) return;
  if (!sending.accepted && sending.offer.synchronous) return;
  Finish(sending, absl::OkStatus());
}

void Sender::Finish(Sending& sending, const absl::Status& status) {
  if (sending.offer.ticket != kNoTicket) pools_.idle_tickets.push_back(sending.offer.ticket);
  sending.Unlink();
  --unfinished_;
  pools_.sendings.Return(sending);
  sending.message->Finish(status);
}

void Sender::Abandon(const absl::Status& cause) {
  for (const auto* list : {&unannounced_, &working_, &waiting_}) {
    for (Sending& sending : *list) Finish(sending, cause);
  }
}

}  // namespace tutti::core::shm
