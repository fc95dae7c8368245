// The writing end of the way to one peer: its ring, and the staging buffers that its packets hold.
#pragma once

#include <array>
#include <cstring>

#include "base/intrusive_list.h"
#include "base/processor.h"
#include "coll/sched/scheduler.h"
#include "transport/shm/ring.h"
#include "transport/shm/segment.h"
#include "transport/shm/staging.h"

namespace tutti::core::shm {

class SendChannel;

// What the send channels to all peers share.
struct SendChannels {
  explicit SendChannels(const Segment& segment) : staging(segment.mine()) {}

  StagingBuffers staging;
  IntrusiveList<SendChannel, SendChannel> holding_buffers;
};

// Each Write returns false, or 0, if there is no room now.
class SendChannel : public ListNode<SendChannel> {
 public:
  SendChannel(const Segment& segment, int peer, SendChannels& all, const Scheduler& scheduler);

  // The peer holds too much that it has no receive for.
  bool IsCongested() {
    if (writer_.congested()) Recycle();
    return writer_.congested();
  }

  bool HasRoom() {
    if (writer_.full()) Recycle();
    return !writer_.full();
  }

  bool Write(const PacketHeader& header) {
    if (!HasRoom()) return false;
    Publish(header);
    return true;
  }

  template <class Payload>
  bool Write(PacketHeader header, const Payload& payload) {
    if (!HasRoom()) return false;
    std::memcpy(writer_.next().payload(sizeof payload), &payload, sizeof payload);
    header.payload_bytes = sizeof payload;
    Publish(header);
    return true;
  }

  // All of `data`, which fits a staging buffer.
  bool WriteEager(const MatchKey& match_key, const Convertor& data) {
    const size_t bytes = data.size();
    if (bytes > writer_.ring().payload_capacity()) return WriteEagerStaged(match_key, data);
    if (!HasRoom()) return false;
    Slot& slot = writer_.next();
    data.Pack(0, {slot.payload(bytes), bytes});
    slot.SetHeader(PacketKind::kEager, kNoBuffer, bytes, match_key);
    Publish(kNoBuffer);
    ClaimNextSlot(bytes);
    return true;
  }

  // As much of `chunk`, which fits a staging buffer, as one packet can take now.
  size_t WriteSome(PacketHeader header, const Convertor& chunk);

 private:
  // The next message is likely to be like this one, and the reader is not looking for it yet.
  void ClaimNextSlot(size_t payload_bytes) const {
    const std::byte* next = reinterpret_cast<std::byte*>(&writer_.next());
    PrefetchForWriting(next);
    for (size_t at = kCacheLine; at < Slot::PayloadOffset(payload_bytes) + payload_bytes;
         at += kCacheLine) {
      PrefetchForWriting(next + at);
    }
  }

  void Publish(const PacketHeader& header) {
    writer_.next().SetHeader(header.kind, header.buffer, header.payload_bytes, header.match_key);
    Publish(header.buffer);
  }

  void Publish(uint8_t buffer) {
    const uint32_t count = writer_.written();
    writer_.Publish();
    buffer_of_slot_[count % kMaxRingSlots] = buffer;
    scheduler_.WakeIfAsleep(peer_presence_);
  }

  bool WriteEagerStaged(const MatchKey& match_key, const Convertor& data);
  bool WriteStaged(PacketHeader header, const Convertor& data);
  uint8_t HoldStagingBuffer(PacketKind kind);
  void Recycle();

  RingWriter writer_;
  const Scheduler& scheduler_;
  Presence& peer_presence_;
  SendChannels& all_;
  size_t buffers_held_ = 0;
  std::array<uint8_t, kMaxRingSlots> buffer_of_slot_{};
};

}  // namespace tutti::core::shm
