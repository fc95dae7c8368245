// The receiver's end of one offered message. packet.h shows the ways that it can take.
#pragma once

#include "transport/net/courier.h"
#include "transport/transport.h"

namespace tutti::core {

class Receiving final : public Passage, public Offer, public ListNode<> {
 public:
  Receiving(Courier& courier, ObjectPool<Receiving>& pool) : courier_(courier), pool_(pool) {}

  // It refers to `payload` until Accept or KeepIfUnmatched.
  void Open(const Header& offer, std::span<const std::byte> payload);
  void KeepIfUnmatched();

  // It is on a list until it ends, which may be at once. Then it goes back to its pool.
  void Accept(Incoming& receive);
  void End(const absl::Status& status);

  // False if the sender had no business to send that now.
  bool OnData(size_t position, std::span<const std::byte> piece);
  bool OnWritten();

 private:
  enum class Stage : uint8_t { kUnmatched, kGetting, kListening };

  void Advance() override;
  void KeepPayload();
  void Invite();
  void GetPiece();

  Courier& courier_;
  ObjectPool<Receiving>& pool_;
  Incoming* receive_ = nullptr;
  Stage stage_ = Stage::kUnmatched;
  size_t size_ = 0;
  size_t taken_ = 0;  // Bytes that have come, or that a get is bringing.
  bool payload_is_key_ = false;
  std::span<const std::byte> payload_;  // The offer's.
  PooledBytes kept_;
  Exposure* exposure_ = nullptr;
};

}  // namespace tutti::core
