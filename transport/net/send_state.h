// The sender's end of one message. packet.h shows the ways that it can take.
#pragma once

#include "transport/net/message_table.h"
#include "transport/net/send_queue.h"

namespace tutti::core {

class SendState final : public MessageState, public ListNode<> {
 public:
  SendState(SendQueue& send_queue, ObjectPool<SendState>& pool)
      : send_queue_(send_queue), pool_(pool) {}

  // It is in `table` until it ends, which may be at once. Then it goes back to its pool.
  // Returns the size of the first packet's payload.
  size_t Start(Outgoing& message, uint64_t number, bool synchronous,
               MessageTable<SendState>& table);
  void End(const absl::Status& status);

  // False if the receiver had no business to send that now.
  bool OnClearToSend(std::span<const std::byte> key);
  bool OnFetched();

  HashLink<SendState> hashed;

 private:
  enum class Stage : uint8_t { kAnnounced, kStreaming, kPutting, kDraining };

  size_t Announce(bool synchronous);
  void Advance() override;
  void SendPiece();
  size_t size() const { return message_->data.size(); }

  SendQueue& send_queue_;
  ObjectPool<SendState>& pool_;
  MessageTable<SendState>* table_ = nullptr;
  Outgoing* message_ = nullptr;
  Stage stage_ = Stage::kAnnounced;
  size_t sent_ = 0;
  MemoryRegion* region_ = nullptr;
  PooledBytes key_;  // The receiver's.
};

}  // namespace tutti::core
