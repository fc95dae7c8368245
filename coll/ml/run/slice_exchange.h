// What the algorithms that follow a SlicePlan share: sending and receiving along its links.
#pragma once

#include <memory>
#include <span>

#include "coll/ml/plan/slice_plan.h"
#include "coll/ml/run/level.h"
#include "coll/ml/run/outbox.h"

namespace tutti::core {

// One message for each link of a stage. They are read in place, and released when this goes.
class Inbox {
 public:
  Inbox(const Fragment& fragment, size_t links)
      : memory_(fragment.Scratch(links * sizeof(ReceivedBytes))),
        messages_(reinterpret_cast<ReceivedBytes*>(memory_.data()), links) {
    std::uninitialized_default_construct(messages_.begin(), messages_.end());
  }
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;
  ~Inbox() { std::ranges::destroy(messages_); }

  ReceivedBytes& operator[](size_t link) const { return messages_[link]; }

 private:
  PooledBytes memory_;
  std::span<ReceivedBytes> messages_;
};

// Both ends of a link know when it carries nothing, and then no message is sent.
class SliceExchange {
 public:
  using Link = SlicePlan::Link;
  using Stage = SlicePlan::Stage;

  explicit SliceExchange(Fragment& fragment)
      : fragment_(fragment), path_(fragment.descriptor().path()), outbox_(fragment) {}

  Fragment& fragment() const { return fragment_; }
  Scheduler& scheduler() const { return fragment_.scheduler(); }
  std::span<const Stage> stages() const { return plan().stages; }
  int slices() const { return path_.rank_at.size(); }
  bool IsOwn(const Link& link) const { return link.position == path_.position; }

  // Where each rank has a block, a slice is the block of the rank that owns it in the end.
  Convertor BlockOf(const Buffer& buffer, int slice) const {
    return fragment_.Window(buffer.Block(plan().owners[slice]));
  }

  // Space for what this rank will send in stages()[stage]. Null if there is no room, or if no rank
  // of this host would read it.
  std::byte* Publish(size_t stage, size_t bytes) {
    const bool on_host = stage < stages().size() && stages()[stage].scope != Scope::kNetwork;
    return on_host ? outbox_.Publish(bytes) : nullptr;
  }
  // The same, or else private memory.
  std::byte* Allocate(size_t stage, size_t bytes) {
    std::byte* published = Publish(stage, bytes);
    return published != nullptr ? published : outbox_.Scratch(bytes);
  }

  void Send(const Link& link, const std::byte* data, size_t bytes) {
    if (bytes != 0) fragment_.Send(sends(), PeerOf(link), {data, bytes}, Flow::kResults);
  }
  void Receive(Step& step, const Link& link, const Convertor& data) const {
    if (data.size() != 0) fragment_.Receive(step, PeerOf(link), data);
  }
  // data.output = data.input op what the peer sends
  void ReceiveAndCombine(Step& step, const Link& link, const Operands& data) const {
    if (data.bytes == 0) return;
    fragment_.ReceiveAndCombine(step, PeerOf(link), data.input, Side::kLeft, data.output,
                                data.bytes);
  }
  void ReceiveInPlace(Step& step, const Link& link, size_t bytes, ReceivedBytes& message) const {
    if (bytes != 0) fragment_.ReceiveInPlace(step, PeerOf(link), bytes, message);
  }

  // Await this last.
  Step& sends() { return outbox_.sends(); }

 private:
  const SlicePlan& plan() const { return fragment_.descriptor().levels().slices; }
  int PeerOf(const Link& link) const { return path_.world_rank_at[link.position]; }

  Fragment& fragment_;
  const LevelPath& path_;
  Outbox outbox_;
};

}  // namespace tutti::core
