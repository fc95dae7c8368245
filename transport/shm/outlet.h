// The writing end of the way to one peer: its ring, the trays, and the staging buffers that its
// packets hold.
#pragma once

#include <array>
#include <cstring>

#include "base/intrusive_list.h"
#include "base/processor.h"
#include "coll/sched/scheduler.h"
#include "transport/shm/ring.h"
#include "transport/shm/segment.h"
#include "transport/shm/staging.h"
#include "transport/shm/store_gauge.h"

namespace tutti::core::shm {

class Outlet;

// What the outlets to all peers share.
struct Outlets {
  explicit Outlets(Arena& mine) : staging(mine) {}

  Staging staging;
  IntrusiveList<Outlet, Outlet> holding_buffers;
};

// Each Write returns false, or 0, if there is no room now.
class Outlet : public ListNode<Outlet> {
 public:
  Outlet(const Segment& segment, int peer, Outlets& all, const Scheduler& scheduler);

  Trays& trays() { return trays_; }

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
    std::memcpy(writer_.next().payload(), &payload, sizeof payload);
    header.payload_bytes = sizeof payload;
    Publish(header);
    return true;
  }

  // All of `data`, which fits a staging buffer.
  bool WriteWhole(const PacketHeader& header, const Convertor& data) {
    const bool in_slot = data.size() <= writer_.ring().payload_capacity();
    if (!(in_slot ? HasRoom() : WriteStaged(header, data, {}))) return false;
    if (in_slot) WriteInSlot(header, data);
    // The next message is likely to be like this one, and the reader is not looking for it yet.
    const std::byte* next = reinterpret_cast<std::byte*>(&writer_.next());
    for (size_t at = 0; at < sizeof(Slot) + (in_slot ? data.size() : 0); at += kCacheLine) {
      PrefetchForWriting(next + at);
    }
    return true;
  }

  // As much of `chunk`, which fits a staging buffer, as one packet can take now.
  size_t WriteSome(const PacketHeader& header, const Convertor& chunk, uint64_t content);

 private:
  void WriteInSlot(PacketHeader header, const Convertor& data) {
    data.Pack(0, {writer_.next().payload(), data.size()});
    header.payload_bytes = static_cast<uint16_t>(data.size());
    Publish(header);
  }

  void Publish(const PacketHeader& header) {
    buffer_of_slot_[writer_.written() % kLongestRing] = header.buffer;
    writer_.Publish(header);
    scheduler_.WakeIfAsleep(peer_presence_);
  }

  bool WriteStaged(PacketHeader header, const Convertor& data, const Content& content);
  uint8_t FillTray(const Convertor& data);
  uint8_t HoldBuffer(const Convertor& data, const Content& content);
  uint8_t Fill(const Convertor& data, const Content& content);
  void Recycle();

  RingWriter writer_;
  const Scheduler& scheduler_;
  Presence& peer_presence_;
  Outlets& all_;
  Trays trays_;
  StoreGauge gauge_;
  size_t buffers_held_ = 0;
  std::array<uint8_t, kLongestRing> buffer_of_slot_{};
};

}  // namespace tutti::core::shm
