#include "transport/shm/shm_transport.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core::shm {
namespace {

using namespace std::chrono_literals;

// Lets a sender get rid of messages that nothing here expects yet.
constexpr Duration kSweepAfter = 200us;

template <class Payload>
std::optional<Payload> Decode(std::span<const std::byte> bytes) {
  if (bytes.size() != sizeof(Payload)) return std::nullopt;
  Payload payload;
  std::memcpy(&payload, bytes.data(), sizeof payload);
  return payload;
}

}  // namespace

ShmTransport::Channel::Channel(ShmTransport& transport, int local_rank)
    : inbound(transport.segment_->RingBetween(local_rank, transport.segment_->rank())),
      peer(transport.world_ranks_[local_rank]),
      local_peer(local_rank),
      theirs(transport.segment_->arena(local_rank)),
      send_channel(*transport.segment_, local_rank, transport.send_channels_,
                   transport.messenger_.scheduler()),
      sender(local_rank, send_channel, transport.sender_pools_, transport.memory_),
      receiver(local_rank, theirs, send_channel, transport.receivings_, transport.memory_,
               transport.messenger_.scheduler().blocks()) {}

const std::byte* ShmTransport::Channel::Open(const Slot& slot, uint8_t buffer, size_t bytes) {
  inbound.ExpectNextLike(buffer == kNoBuffer ? bytes : 0);
  if (buffer != kNoBuffer) return OpenBuffer(buffer, bytes);
  return bytes <= inbound.ring().payload_capacity() ? slot.payload(bytes) : nullptr;
}

[[gnu::hot, gnu::noinline]] const std::byte* ShmTransport::Channel::OpenBuffer(uint8_t buffer,
                                                                               size_t bytes) {
  if (buffer >= kStagingBuffers || bytes > kStagingBufferBytes) return nullptr;
  const std::byte* start = theirs.staging[buffer].data();
  // Too short for the processor to notice a stream in time.
  if (bytes <= kEagerBytes) {
    for (size_t at = 0; at < bytes; at += kCacheLine) __builtin_prefetch(start + at);
  }
  return start;
}

ShmTransport::ShmTransport(Messenger& messenger, std::vector<int> world_ranks,
                           std::unique_ptr<Segment> segment, PeerMemory memory)
    : messenger_(messenger),
      world_ranks_(std::move(world_ranks)),
      segment_(std::move(segment)),
      backed_up_(segment_->mine().presence.backed_up),
      memory_(std::move(memory)),
      board_(segment_->MakeBoard(world_ranks_)),
      send_channels_(*segment_),
      sender_pools_(segment_->mine()),
      channels_(messenger.ranks()) {
  for (int distance = 1; distance < segment_->ranks(); ++distance) {
    const int local_rank = (segment_->rank() + distance) % segment_->ranks();
    all_channels_.push_back(
        &channels_.Put(world_ranks_[local_rank], std::make_unique<Channel>(*this, local_rank)));
  }
  messenger_.SetBoard(board_);
  messenger_.scheduler().PublishPresenceAt(segment_->mine().presence);
  messenger_.scheduler().AddPeriodicTask(*this);
}

ShmTransport::~ShmTransport() { messenger_.scheduler().RemovePeriodicTask(*this); }

bool ShmTransport::Reaches(int peer) const {
  return std::ranges::binary_search(world_ranks_, peer);
}

void ShmTransport::OnFirstContact(int peer) { segment_->MapRingTo(ChannelTo(peer).local_peer); }

[[gnu::hot, gnu::flatten]] bool ShmTransport::TrySend(int peer, const MatchKey& match_key,
                                                      const Convertor& data) {
  return ChannelTo(peer).sender.TrySend(match_key, data);
}

[[gnu::hot, gnu::flatten]] const std::byte* ShmTransport::Peek(int peer, const MatchKey& match_key,
                                                               size_t bytes, unsigned polls) {
  if (bytes > kEagerBytes) return nullptr;
  Channel& channel = ChannelTo(peer);
  for (;; RelaxProcessor()) {
    channel.inbound.PrefetchPayload();
    if (const Slot* slot = channel.inbound.Peek()) {
      const bool fits = slot->kind == PacketKind::kEager && slot->payload_bytes == bytes &&
                        slot->key_or_chunk == match_key;
      return fits ? channel.Open(*slot, slot->buffer, bytes) : nullptr;
    }
    if (--polls == 0) return nullptr;
  }
}

[[gnu::hot, gnu::flatten]] void ShmTransport::Pop(int peer) { Close(ChannelTo(peer)); }

[[gnu::hot]] void ShmTransport::Send(Outgoing& message) {
  Channel& channel = ChannelTo(message.peer);
  KeepPolling(channel);
  channel.sender.Send(message);
}

void ShmTransport::StartReceive(Rendezvous& rendezvous, Incoming& receive) {
  Channel& channel = ChannelTo(receive.peer);
  KeepPolling(channel);
  channel.receiver.StartReceive(static_cast<ReceiveState&>(rendezvous), receive);
}

void ShmTransport::OnBacklog(int peer, size_t bytes) {
  ChannelTo(peer).inbound.SetCongested(bytes >= kMaxBacklogBytes);
}

[[gnu::hot]] void ShmTransport::Watch(int peer) {
  if (peer != kAnyPeer) KeepPolling(ChannelTo(peer));
}

// One packet from each peer per pass: the step that it readies then posts the next receive before
// the next packet is looked at, which so need not be copied aside.
[[gnu::hot, gnu::flatten]] bool ShmTransport::Poll() {
  bool moved = messenger_.expects_any_peer() && TakePacketFromEach();
  if (backed_up_.load(std::memory_order_relaxed)) [[unlikely]] {
    backed_up_.store(false);
    Sweep();
    moved = true;
  }
  for (Channel& channel : polled_) {
    if (channel.sender.busy() || channel.receiver.busy()) {
      moved |= AdvanceTransfers(channel);
    } else if (messenger_.Expects(channel.peer)) {
      channel.inbound.PrefetchPayload();
      moved |= TakePacket(channel);
    } else {
      channel.Unlink();
    }
  }
  return moved;
}

[[gnu::noinline]] bool ShmTransport::AdvanceTransfers(Channel& channel) {
  // Packets come before pulling: they may hold bytes that then need not be pulled.
  const bool received = TakePacket(channel) || channel.receiver.Advance();
  return channel.sender.Advance() || received;
}

void ShmTransport::Sweep() {
  for (uint32_t pass = 0; pass < kMaxRingSlots && TakePacketFromEach(); ++pass) {
  }
}

[[gnu::noinline]] bool ShmTransport::TakePacketFromEach() {
  bool taken = false;
  for (Channel* channel : all_channels_) taken |= TakePacket(*channel);
  return taken;
}

bool ShmTransport::TakePacket(Channel& channel) {
  const Slot* slot = channel.inbound.Peek();
  if (slot == nullptr || abandoned_) return false;
  Consume(channel, *slot);
  return true;
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void ShmTransport::Consume(Channel& channel,
                                                                     const Slot& slot) {
  const PacketHeader header = slot.header();  // Checked and used from one copy.
  const std::byte* start = channel.Open(slot, header.buffer, header.payload_bytes);
  if (start == nullptr) return Reject(channel);
  const std::span payload(start, header.payload_bytes);
  if (header.kind == PacketKind::kEager) {
    messenger_.DeliverEager(channel.peer, header.match_key, payload);
  } else if (!Dispatch(channel, header, payload)) {
    return Reject(channel);
  }
  Close(channel);
}

void ShmTransport::Close(Channel& channel) {
  channel.inbound.Pop();
  messenger_.scheduler().WakeIfAsleep(channel.theirs.presence);  // It may be waiting for room.
}

[[gnu::cold, gnu::noinline]] void ShmTransport::Reject(const Channel& channel) {
  messenger_.Fail(Error(Fault::kPeerFailed, absl::StrCat("rank ", channel.peer,
                                                         " sent a damaged shared-memory packet")));
}

// Every packet that is not eager. False for one that makes no sense.
[[gnu::noinline]] bool ShmTransport::Dispatch(Channel& channel, const PacketHeader& header,
                                              std::span<const std::byte> payload) {
  switch (header.kind) {
    case PacketKind::kReadyToSend: {
      const auto rts = Decode<ReadyToSend>(payload);
      ReceiveState* receiving = rts ? channel.receiver.OnReadyToSend(*rts) : nullptr;
      if (receiving == nullptr) return false;
      messenger_.DeliverReadyToSend(channel.peer, header.match_key, rts->bytes, rts->UnaskedBytes(),
                                    *receiving);
      return true;
    }
    case PacketKind::kData:
      return channel.receiver.OnData(header.chunk, payload);
    case PacketKind::kPushed:
      return channel.receiver.OnPushed(header.chunk);
    case PacketKind::kClearToSend: {
      const auto cts = Decode<ClearToSend>(payload);
      return cts && channel.sender.OnClearToSend(header.chunk.id, *cts);
    }
    case PacketKind::kPulled:
      return channel.sender.OnPulled(header.chunk);
    default:
      return false;
  }
}

void ShmTransport::OnStall(Duration stalled) {
  for (Channel& channel : polled_) {
    Presence& presence = channel.theirs.presence;
    // A peer that waits in the native MPI has nothing pending, and so would never look.
    if (stalled >= kSweepAfter && channel.sender.lacks_room() && !presence.backed_up.exchange(true))
      messenger_.scheduler().WakeProgressThreadOf(presence);
    if (!presence.unattended.load(std::memory_order_relaxed)) continue;
    channel.receiver.TakeOver();
    messenger_.scheduler().WakeProgressThreadIfAway(presence, stalled);
  }
  if (stalled >= kSweepAfter) Sweep();
}

// Each rank looks after the next one and those that it waits for, so the news of a failure spreads
// without every rank asking the kernel about every other.
void ShmTransport::RunPeriodicTask(Instant /*now*/) {
  if (abandoned_) return;
  absl::Status failure;
  const bool any_gave_up = segment_->arena(0).any_gave_up.load();
  for (Channel* channel : all_channels_) {
    const bool has_failed =
        any_gave_up && channel->theirs.failure_length.load(std::memory_order_relaxed) != 0;
    if (has_failed || channel->linked() || channel == all_channels_.front()) {
      failure.Update(Diagnose(*channel));
    }
  }
  if (!failure.ok()) messenger_.Fail(failure);
}

absl::Status ShmTransport::Diagnose(const Channel& channel) const {
  // In this order, so that a peer which has ended is judged by its last word.
  const bool alive = segment_->IsAlive(channel.local_peer);
  const Arena& peer = channel.theirs;
  if (const size_t length = peer.failure_length.load(std::memory_order_acquire); length != 0) {
    return Error(Fault::kPeerFailed, {peer.failure.data(), std::min(length, peer.failure.size())});
  }
  if (alive) return absl::OkStatus();
  if (!peer.departed.load()) {
    return Error(Fault::kPeerFailed, absl::StrCat("rank ", channel.peer, " died (process ",
                                                  peer.pid, " ended without finalizing)"));
  }
  if (!messenger_.Expects(channel.peer) || channel.inbound.Peek() != nullptr)
    return absl::OkStatus();
  return Error(Fault::kPeerFailed, absl::StrCat("rank ", channel.peer, " has left the job"));
}

void ShmTransport::Abandon(const absl::Status& cause) {
  abandoned_ = true;
  Arena& mine = segment_->mine();
  if (!mine.departed.load()) {
    const size_t length = cause.message().copy(mine.failure.data(), mine.failure.size());
    mine.failure_length.store(static_cast<uint32_t>(length), std::memory_order_release);
    segment_->arena(0).any_gave_up.store(true);
  }
  memory_.Close();
  for (Channel* channel : all_channels_) {
    channel->sender.Abandon(cause);
    channel->receiver.Abandon(cause);
  }
}

void ShmTransport::Depart() { segment_->mine().departed.store(true); }

}  // namespace tutti::core::shm
