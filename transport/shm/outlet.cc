#include "transport/shm/outlet.h"

#include <numeric>

namespace tutti::core::shm {
namespace {

// Enough to keep both cores busy, and few enough to stay in their caches.
constexpr size_t kBuffersPerPeer = 8;

}  // namespace

Staging::Staging(Arena& mine) : arena_(mine), idle_(kStagingBuffers) {
  std::iota(idle_.rbegin(), idle_.rend(), 0);
}

Outlet::Outlet(const Segment& segment, int peer, Staging& staging, const Scheduler& scheduler)
    : writer_(segment.RingBetween(segment.rank(), peer)),
      scheduler_(scheduler),
      peer_presence_(segment.arena(peer).presence),
      staging_(staging) {}

size_t Outlet::WriteSome(const PacketHeader& header, const Convertor& data) {
  const Convertor chunk = data.Slice(0, std::min(data.size(), kStagingBufferBytes));
  if (WriteWhole(header, chunk)) return chunk.size();
  if (buffers_held_ != 0 || !HasRoom()) return 0;
  // Peers that are not listening hold every buffer. Waiting for them could be a deadlock.
  const size_t bytes =
      std::min(chunk.size(), writer_.ring().payload_capacity() / kCutAlignment * kCutAlignment);
  WriteInSlot(header, chunk.Slice(0, bytes));
  return bytes;
}

bool Outlet::WriteStaged(PacketHeader header, const Convertor& data) {
  if (buffers_held_ == kBuffersPerPeer) Recycle();
  if (buffers_held_ == kBuffersPerPeer || !HasRoom()) return false;
  if (staging_.idle_.empty()) {
    for (Outlet& holder : staging_.holders_) holder.Recycle();
    if (staging_.idle_.empty()) return false;
  }
  header.buffer = staging_.idle_.back();
  header.payload_bytes = static_cast<uint16_t>(data.size());
  staging_.idle_.pop_back();
  if (buffers_held_++ == 0) staging_.holders_.PushBack(*this);
  std::byte* buffer = staging_.arena_.staging[header.buffer].data();
  if (data.contiguous()) {
    gauge_.Fill(buffer, data.data(), data.size());
  } else {
    data.Pack(0, {buffer, data.size()});
  }
  Publish(header);
  return true;
}

void Outlet::Recycle() {
  writer_.Recycle([this](uint32_t count) {
    const uint8_t buffer = buffer_of_slot_[count % kLongestRing];
    if (buffer == kNoBuffer) return;
    staging_.idle_.push_back(buffer);
    if (--buffers_held_ == 0) Unlink();
  });
}

}  // namespace tutti::core::shm
