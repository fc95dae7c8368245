#include "transport/shm/outlet.h"

namespace tutti::core::shm {
namespace {

// Enough to keep both cores busy, and few enough to stay in their caches.
constexpr size_t kBuffersPerPeer = 8;
// The readers of a fan-out drift apart, and share a buffer only while all their windows cover it.
constexpr size_t kSharedBuffersPerPeer = 24;

}  // namespace

Outlet::Outlet(const Segment& segment, int peer, Outlets& all, const Scheduler& scheduler)
    : writer_(segment.RingBetween(segment.rank(), peer)),
      scheduler_(scheduler),
      peer_presence_(segment.arena(peer).presence),
      all_(all),
      trays_(segment.TraysWith(peer), segment.rank() < peer) {}

[[gnu::hot]] void Outlet::Measure(size_t piece_bytes) {
  if (distance_.due()) {
    const std::optional<Duration> load = writer_.TimeLoadFromReader();
    load ? distance_.Note(*load) : distance_.Postpone();
  }
  distance_.Count(piece_bytes);
  PrepareToMeasure();
}

size_t Outlet::WriteSome(PacketHeader header, const Convertor& chunk, uint64_t content) {
  const size_t slot_bytes = writer_.ring().payload_capacity();
  if (chunk.size() > slot_bytes) {
    if (WriteStaged(header, chunk, {content, header.piece.position, chunk.size()})) {
      return chunk.size();
    }
    // If peers that are not listening hold every buffer, waiting for one could be a deadlock.
    if (buffers_held_ != 0) return 0;
  }
  if (!HasRoom()) return 0;
  const size_t bytes =
      chunk.size() <= slot_bytes ? chunk.size() : slot_bytes / kCutAlignment * kCutAlignment;
  chunk.Pack(0, {writer_.next().payload(bytes), bytes});
  header.payload_bytes = static_cast<uint16_t>(bytes);
  Publish(header);
  return bytes;
}

[[gnu::hot, gnu::noinline]] bool Outlet::WriteWholeStaged(const Label& label,
                                                          const Convertor& data) {
  if (!WriteStaged({.kind = PacketKind::kWhole, .label = label}, data, {})) return false;
  ClaimNextSlot(0);
  return true;
}

bool Outlet::WriteStaged(PacketHeader header, const Convertor& data, const Content& content) {
  if (!HasRoom()) return false;
  header.buffer = content.id == 0 ? FillTray(data) : kNoBuffer;
  if (header.buffer == kNoBuffer) header.buffer = HoldBuffer(data, content);
  if (header.buffer == kNoBuffer) return false;
  header.payload_bytes = static_cast<uint16_t>(data.size());
  Publish(header);
  return true;
}

uint8_t Outlet::FillTray(const Convertor& data) {
  const uint8_t tray = trays_.Take(data.size());
  if (tray != kNoBuffer) data.Pack(0, {trays_.data(tray), data.size()});
  return tray;
}

// A staging buffer with `data` in it, which stays until the peer has read the next packet.
uint8_t Outlet::HoldBuffer(const Convertor& data, const Content& content) {
  const size_t window = content.id != 0 ? kSharedBuffersPerPeer : kBuffersPerPeer;
  if (buffers_held_ >= window) Recycle();
  if (buffers_held_ >= window) return kNoBuffer;
  uint8_t buffer = all_.staging.Share(content);
  if (buffer == kNoBuffer) buffer = Fill(data, content);
  if (buffer != kNoBuffer && buffers_held_++ == 0) all_.holding_buffers.PushBack(*this);
  return buffer;
}

uint8_t Outlet::Fill(const Convertor& data, const Content& content) {
  uint8_t buffer = all_.staging.Take(content);
  if (buffer == kNoBuffer) {
    for (Outlet& holder : all_.holding_buffers) holder.Recycle();
    buffer = all_.staging.Take(content);
    if (buffer == kNoBuffer) return kNoBuffer;
  }
  if (distance_.favours_streaming() && data.contiguous() && data.size() >= kLeastBulkBytes) {
    StreamBulk(all_.staging.data(buffer), data.data(), data.size());
  } else {
    data.Pack(0, {all_.staging.data(buffer), data.size()});
  }
  return buffer;
}

[[gnu::hot, gnu::noinline]] void Outlet::Recycle() {
  writer_.Recycle([this](uint32_t count) {
    const uint8_t buffer = buffer_of_slot_[count % kLongestRing];
    if (buffer >= kFirstTray) return;
    all_.staging.Release(buffer);
    if (--buffers_held_ == 0) Unlink();
  });
}

}  // namespace tutti::core::shm
