#include "transport/net/receiving.h"

#include <algorithm>
#include <utility>

#include "base/valgrind.h"

namespace tutti::core {

void Receiving::Open(const Header& offer, std::span<const std::byte> payload) {
  peer_ = offer.sender;
  number_ = offer.number;
  stage_ = Stage::kUnmatched;
  size_ = offer.amount;
  taken_ = 0;
  payload_is_key_ = offer.kind == PacketKind::kOfferRegion;
  payload_ = payload;
}

void Receiving::KeepIfUnmatched() {
  if (stage_ == Stage::kUnmatched) KeepPayload();
}

void Receiving::KeepPayload() {
  kept_ = courier_.Keep(payload_);
  payload_ = {kept_.data(), kept_.size()};
}

void Receiving::Accept(Incoming& receive) {
  receive_ = &receive;
  if (payload_is_key_ && courier_.traits().rdma) {
    KeepPayload();
    stage_ = Stage::kGetting;
  } else {
    Invite();
  }
  Advance();
}

// Takes the head, and asks the sender for the rest.
void Receiving::Invite() {
  stage_ = Stage::kListening;
  if (!payload_is_key_) taken_ = payload_.size();
  if (taken_ < size_ && courier_.traits().rdma && receive_->takes_raw_bytes()) {
    exposure_ = courier_.wire().Expose({receive_->data.data(), size_});
  }
  const auto key = exposure_ != nullptr ? exposure_->key : std::span<const std::byte>();
  courier_.Post(peer_, this, {.kind = PacketKind::kAccept}, {key.data(), key.size()});
  if (taken_ != 0) receive_->Deliver(0, payload_);
}

bool Receiving::OnData(size_t position, std::span<const std::byte> piece) {
  const size_t end = position + piece.size();
  if (stage_ != Stage::kListening || end > size_ || piece.size() > size_ - taken_) return false;
  if (end != size_ && end % kCutAlignment != 0) return false;
  receive_->Deliver(position, piece);
  taken_ += piece.size();
  Advance();
  return true;
}

bool Receiving::OnWritten() {
  if (exposure_ == nullptr) return false;
  taken_ = size_;
  Advance();
  return true;
}

void Receiving::Advance() {
  if (stage_ == Stage::kGetting) {
    while (taken_ < size_ && under_way_ < kWindow) GetPiece();
    if (under_way_ != 0) return;
    stage_ = Stage::kListening;
    courier_.Post(peer_, this, {.kind = PacketKind::kFetched});
  }
  // The sender waits for our answer, so that must have left too.
  if (taken_ == size_ && under_way_ == 0) End(absl::OkStatus());
}

void Receiving::GetPiece() {
  const size_t most = receive_->takes_raw_bytes() ? size_ : kRdmaPieceBytes;
  const size_t bytes = std::min(most, size_ - taken_);
  courier_.Get(*this, payload_, std::exchange(taken_, taken_ + bytes), bytes, *receive_);
}

void Receiving::End(const absl::Status& status) {
  if (status.ok() && courier_.traits().rdma && receive_->takes_raw_bytes()) {
    MarkWrittenByPeer(receive_->data.data(), size_);
  }
  if (exposure_ != nullptr) courier_.wire().Conceal(*std::exchange(exposure_, nullptr));
  kept_ = PooledBytes();
  Unlink();
  pool_.Return(*this);
  receive_->Finish(status);
}

}  // namespace tutti::core
