// Turns pieces of messages into operations for the wire, and tells the messages when they are done.
#pragma once

#include <memory>

#include "base/block_pool.h"
#include "base/object_pool.h"
#include "transport/net/packet.h"
#include "transport/net/wire.h"

namespace tutti::core {

// One end of a message on its way across the network.
class MessageState {
 protected:
  // How many operations one message may have under way, and how much each moves by RDMA when the
  // data must pass through a buffer of ours.
  static constexpr int kWindow = 4;
  static constexpr size_t kRdmaPieceBytes = 256 << 10;

  ~MessageState() = default;

  int peer_ = 0;
  uint64_t number_ = 0;
  int under_way_ = 0;

 private:
  friend class SendQueue;

  // An operation has ended later than the call that started it.
  virtual void Advance() = 0;
};

class SendQueue {
 public:
  SendQueue(std::unique_ptr<Wire> wire, BlockPool& blocks, int rank)
      : traits_(wire->traits()), blocks_(blocks), rank_(rank), wire_(std::move(wire)) {}

  Wire& wire() const { return *wire_; }
  const WireTraits& traits() const { return traits_; }
  bool idle() const { return entries_.in_use() == 0; }

  PooledBytes Keep(std::span<const std::byte> bytes) const;

  // Fills in the header's sender, and the number of the message that it belongs to, if any.
  void Post(int peer, MessageState* owner, Header header, const Convertor& payload = {});

  // `position` counts from the start of the message, which is what `key` covers.
  void Put(MessageState& owner, std::span<const std::byte> key, size_t position,
           const Convertor& piece);
  void Get(MessageState& owner, std::span<const std::byte> key, size_t position, size_t bytes,
           const Incoming& receive);

  void OnOperationDone(WireOperation& operation);

  // From now on no message advances.
  void Halt() { halted_ = true; }

 private:
  struct Entry : WireOperation {
    MessageState* owner = nullptr;
    PooledBytes bounce;
    const Incoming* deliver_to = nullptr;  // Takes `bounce` after a get.
  };

  Entry& NewEntry(WireOperation::Kind kind, int peer, MessageState* owner);
  void Load(Entry& entry, const Convertor& payload);
  void Dispatch(Entry& entry);
  void Retire(Entry& entry);

  const WireTraits traits_;
  BlockPool& blocks_;
  const int rank_;
  bool halted_ = false;
  ObjectPool<Entry> entries_;
  const std::unique_ptr<Wire> wire_;
};

}  // namespace tutti::core
