#include "transport/shm/send_channel.h"

namespace tutti::core::shm {
namespace {

// Enough to keep both cores busy, and few enough to stay in their caches.
constexpr size_t kBuffersPerPeer = 8;

}  // namespace

SendChannel::SendChannel(const Segment& segment, int peer, SendChannels& all,
                         const Scheduler& scheduler)
    : writer_(segment.RingBetween(segment.rank(), peer)),
      scheduler_(scheduler),
      peer_presence_(segment.arena(peer).presence),
      all_(all) {}

size_t SendChannel::WriteSome(PacketHeader header, const Convertor& chunk) {
  const size_t slot_bytes = writer_.ring().payload_capacity();
  if (chunk.size() > slot_bytes) {
    if (WriteStaged(header, chunk)) return chunk.size();
    // If peers that are not listening hold every buffer, waiting for one could be a deadlock.
    if (buffers_held_ != 0) return 0;
  }
  if (!HasRoom()) return 0;
  const size_t bytes = std::min(chunk.size(), slot_bytes);
  chunk.Pack(0, {writer_.next().payload(bytes), bytes});
  header.payload_bytes = static_cast<uint16_t>(bytes);
  Publish(header);
  return bytes;
}

[[gnu::hot, gnu::noinline]] bool SendChannel::WriteEagerStaged(const MatchKey& match_key,
                                                               const Convertor& data) {
  if (!WriteStaged({.kind = PacketKind::kEager, .match_key = match_key}, data)) return false;
  ClaimNextSlot(0);
  return true;
}

bool SendChannel::WriteStaged(PacketHeader header, const Convertor& data) {
  if (!HasRoom()) return false;
  header.buffer = HoldStagingBuffer(header.kind);
  if (header.buffer == kNoBuffer) return false;
  data.Pack(0, {all_.staging.data(header.buffer), data.size()});
  header.payload_bytes = static_cast<uint16_t>(data.size());
  Publish(header);
  return true;
}

// The buffer stays this channel's until the peer has read the next packet.
uint8_t SendChannel::HoldStagingBuffer(PacketKind kind) {
  if (buffers_held_ >= kBuffersPerPeer) Recycle();
  if (buffers_held_ >= kBuffersPerPeer) return kNoBuffer;
  uint8_t buffer = all_.staging.Take(kind);
  if (buffer == kNoBuffer) {
    for (SendChannel& holder : all_.holding_buffers) holder.Recycle();
    buffer = all_.staging.Take(kind);
  }
  if (buffer != kNoBuffer && buffers_held_++ == 0) all_.holding_buffers.PushBack(*this);
  return buffer;
}

[[gnu::hot, gnu::noinline]] void SendChannel::Recycle() {
  writer_.Recycle([this](uint32_t count) {
    const uint8_t buffer = buffer_of_slot_[count % kMaxRingSlots];
    if (buffer == kNoBuffer) return;
    all_.staging.Release(buffer);
    if (--buffers_held_ == 0) Unlink();
  });
}

}  // namespace tutti::core::shm
