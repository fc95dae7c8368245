// The sender's end of one message. packet.h shows the ways that it can take.
#pragma once

#include "transport/net/courier.h"

namespace tutti::core {

class Sending final : public Passage, public ListNode<> {
 public:
  Sending(Courier& courier, ObjectPool<Sending>& pool) : courier_(courier), pool_(pool) {}

  // It is on a list until it ends, which may be at once. Then it goes back to its pool.
  // Returns the size of the first packet's payload.
  size_t Start(Outgoing& message, uint64_t number, bool synchronous);
  void End(const absl::Status& status);

  // False if the receiver had no business to send that now.
  bool OnAccept(std::span<const std::byte> key);
  bool OnFetched();

 private:
  enum class Stage : uint8_t { kOffered, kStreaming, kPutting, kDraining };

  size_t Announce(bool synchronous);
  void Advance() override;
  void SendPiece();
  size_t size() const { return message_->data.size(); }

  Courier& courier_;
  ObjectPool<Sending>& pool_;
  Outgoing* message_ = nullptr;
  Stage stage_ = Stage::kOffered;
  size_t sent_ = 0;
  Exposure* exposure_ = nullptr;
  PooledBytes key_;  // The receiver's.
};

}  // namespace tutti::core
