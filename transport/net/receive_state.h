// The receiver's end of one rendezvous message. packet.h shows the ways that it can take.
#pragma once

#include "transport/net/message_table.h"
#include "transport/net/send_queue.h"
#include "transport/transport.h"

namespace tutti::core {

class ReceiveState final : public MessageState, public Rendezvous, public ListNode<> {
 public:
  ReceiveState(SendQueue& send_queue, ObjectPool<ReceiveState>& pool)
      : send_queue_(send_queue), pool_(pool) {}

  // It refers to `payload` until StartReceive or KeepIfUnmatched.
  void Open(const Header& rts, std::span<const std::byte> payload);
  void KeepIfUnmatched();

  // It is in `table` until it ends, which may be at once. Then it goes back to its pool.
  void StartReceive(Incoming& receive, MessageTable<ReceiveState>& table);
  void End(const absl::Status& status);

  // False if the sender had no business to send that now.
  bool OnData(size_t position, std::span<const std::byte> piece);
  bool OnWritten();

  HashLink<ReceiveState> hashed;

 private:
  enum class Stage : uint8_t { kUnmatched, kGetting, kListening };

  void Advance() override;
  void KeepPayload();
  void SendClearToSend();
  void GetPiece();

  SendQueue& send_queue_;
  ObjectPool<ReceiveState>& pool_;
  MessageTable<ReceiveState>* table_ = nullptr;
  Incoming* receive_ = nullptr;
  Stage stage_ = Stage::kUnmatched;
  size_t size_ = 0;
  size_t taken_ = 0;  // Bytes that have come, or that a get is bringing.
  bool payload_is_key_ = false;
  std::span<const std::byte> payload_;  // The ready-to-send's.
  PooledBytes kept_;
  MemoryRegion* region_ = nullptr;
};

}  // namespace tutti::core
