#include "transport/net/receive_state.h"

#include <algorithm>
#include <utility>

#include "base/valgrind.h"

namespace tutti::core {

void ReceiveState::Open(const Header& rts, std::span<const std::byte> payload) {
  peer_ = rts.sender;
  number_ = rts.number;
  stage_ = Stage::kUnmatched;
  size_ = rts.amount;
  taken_ = 0;
  payload_is_key_ = rts.kind == PacketKind::kReadyToGet;
  payload_ = payload;
}

void ReceiveState::KeepIfUnmatched() {
  if (stage_ == Stage::kUnmatched) KeepPayload();
}

void ReceiveState::KeepPayload() {
  kept_ = send_queue_.Keep(payload_);
  payload_ = {kept_.data(), kept_.size()};
}

void ReceiveState::StartReceive(Incoming& receive, MessageTable<ReceiveState>& table) {
  table_ = &table;
  table.Add(*this, number_);
  receive_ = &receive;
  if (payload_is_key_ && send_queue_.traits().rdma) {
    KeepPayload();
    stage_ = Stage::kGetting;
  } else {
    SendClearToSend();
  }
  Advance();
}

// Takes the head, and asks the sender for the rest.
void ReceiveState::SendClearToSend() {
  stage_ = Stage::kListening;
  if (!payload_is_key_) taken_ = payload_.size();
  if (taken_ < size_ && send_queue_.traits().rdma && receive_->takes_raw_bytes()) {
    region_ = send_queue_.wire().Register({receive_->data.data(), size_});
  }
  const auto key = region_ != nullptr ? region_->key : std::span<const std::byte>();
  send_queue_.Post(peer_, this, {.kind = PacketKind::kClearToSend}, {key.data(), key.size()});
  if (taken_ != 0) receive_->Deliver(0, payload_);
}

bool ReceiveState::OnData(size_t position, std::span<const std::byte> piece) {
  const size_t end = position + piece.size();
  if (stage_ != Stage::kListening || end > size_ || piece.size() > size_ - taken_) return false;
  receive_->Deliver(position, piece);
  taken_ += piece.size();
  Advance();
  return true;
}

bool ReceiveState::OnWritten() {
  if (region_ == nullptr) return false;
  taken_ = size_;
  Advance();
  return true;
}

void ReceiveState::Advance() {
  if (stage_ == Stage::kGetting) {
    while (taken_ < size_ && under_way_ < kWindow) GetPiece();
    if (under_way_ != 0) return;
    stage_ = Stage::kListening;
    send_queue_.Post(peer_, this, {.kind = PacketKind::kFetched});
  }
  // The sender waits for our answer, so that must have left too.
  if (taken_ == size_ && under_way_ == 0) End(absl::OkStatus());
}

void ReceiveState::GetPiece() {
  const size_t most = receive_->takes_raw_bytes() ? size_ : kRdmaPieceBytes;
  const size_t bytes = std::min(most, size_ - taken_);
  send_queue_.Get(*this, payload_, std::exchange(taken_, taken_ + bytes), bytes, *receive_);
}

void ReceiveState::End(const absl::Status& status) {
  if (status.ok() && send_queue_.traits().rdma && receive_->takes_raw_bytes()) {
    MarkWrittenByPeer(receive_->data.data(), size_);
  }
  if (region_ != nullptr) send_queue_.wire().Deregister(*std::exchange(region_, nullptr));
  kept_ = PooledBytes();
  table_->Remove(*this);
  pool_.Return(*this);
  receive_->Finish(status);
}

}  // namespace tutti::core
