#include "transport/net/send_queue.h"

#include <algorithm>

#include "base/valgrind.h"

namespace tutti::core {

PooledBytes SendQueue::Keep(std::span<const std::byte> bytes) const {
  PooledBytes copy(blocks_, bytes.size());
  std::ranges::copy(bytes, copy.data());
  return copy;
}

void SendQueue::Post(int peer, MessageState* owner, Header header, const Convertor& payload) {
  header.sender = rank_;
  if (owner != nullptr) header.number = owner->number_;
  Entry& entry = NewEntry(WireOperation::Kind::kPacket, peer, owner);
  entry.header = EncodeHeader(header);
  Load(entry, payload);
  Dispatch(entry);
}

void SendQueue::Put(MessageState& owner, std::span<const std::byte> key, size_t position,
                    const Convertor& piece) {
  Entry& entry = NewEntry(WireOperation::Kind::kPut, owner.peer_, &owner);
  entry.key = key;
  entry.position = position;
  Load(entry, piece);
  Dispatch(entry);
}

void SendQueue::Get(MessageState& owner, std::span<const std::byte> key, size_t position,
                    size_t bytes, const Incoming& receive) {
  Entry& entry = NewEntry(WireOperation::Kind::kGet, owner.peer_, &owner);
  entry.key = key;
  entry.position = position;
  if (receive.takes_raw_bytes()) {
    entry.data = {receive.data.data() + position, bytes};
  } else {
    entry.bounce = PooledBytes(blocks_, bytes);
    entry.data = {entry.bounce.data(), bytes};
    entry.deliver_to = &receive;
  }
  Dispatch(entry);
}

void SendQueue::OnOperationDone(WireOperation& operation) {
  auto& entry = static_cast<Entry&>(operation);
  MessageState* owner = entry.owner;
  Retire(entry);
  if (owner != nullptr && !halted_) owner->Advance();
}

SendQueue::Entry& SendQueue::NewEntry(WireOperation::Kind kind, int peer, MessageState* owner) {
  Entry& entry = entries_.Take();
  entry.kind = kind;
  entry.peer = peer;
  entry.owner = owner;
  entry.deliver_to = nullptr;
  if (owner != nullptr) ++owner->under_way_;
  return entry;
}

void SendQueue::Load(Entry& entry, const Convertor& payload) {
  if (payload.size() == 0 || (payload.contiguous() && !traits_.registers_sources)) {
    entry.data = {payload.data(), payload.size()};
    return;
  }
  entry.bounce = PooledBytes(blocks_, payload.size());
  entry.data = {entry.bounce.data(), payload.size()};
  payload.Pack(0, entry.data);
}

void SendQueue::Dispatch(Entry& entry) {
  if (wire_->Start(entry)) Retire(entry);
}

void SendQueue::Retire(Entry& entry) {
  if (entry.deliver_to != nullptr) {
    MarkWrittenByPeer(entry.data.data(), entry.data.size());
    entry.deliver_to->Deliver(entry.position, entry.data);
  }
  if (entry.owner != nullptr) --entry.owner->under_way_;
  entry.bounce = PooledBytes();
  entries_.Return(entry);
}

}  // namespace tutti::core
