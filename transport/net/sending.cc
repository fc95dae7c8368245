#include "transport/net/sending.h"

#include <algorithm>
#include <utility>

namespace tutti::core {

size_t Sending::Start(Outgoing& message, uint64_t number, bool synchronous) {
  message_ = &message;
  peer_ = message.peer;
  number_ = number;
  const size_t payload_bytes = Announce(synchronous);
  Advance();
  return payload_bytes;
}

size_t Sending::Announce(bool synchronous) {
  const Convertor& data = message_->data;
  const size_t packet_bytes = courier_.traits().packet_bytes;
  const bool small = size() <= packet_bytes;
  if (!small && data.contiguous() && courier_.traits().rdma) {
    exposure_ = courier_.wire().Expose({data.data(), size()});
  }
  Header header = {.kind = PacketKind::kOffer, .label = message_->label, .amount = size()};
  stage_ = Stage::kOffered;
  if (exposure_ != nullptr) {
    header.kind = PacketKind::kOfferRegion;
    sent_ = 0;
    courier_.Post(peer_, this, header, {exposure_->key.data(), exposure_->key.size()});
    return exposure_->key.size();
  }
  if (small && !synchronous) {
    header.kind = PacketKind::kWhole;
    stage_ = Stage::kDraining;
  }
  sent_ = synchronous ? 0 : std::min(size(), packet_bytes);
  courier_.Post(peer_, this, header, data.Slice(0, sent_));
  return sent_;
}

bool Sending::OnAccept(std::span<const std::byte> key) {
  if (stage_ != Stage::kOffered) return false;
  stage_ = Stage::kStreaming;
  if (!key.empty() && courier_.traits().rdma) {
    key_ = courier_.Keep(key);
    stage_ = Stage::kPutting;
  }
  Advance();
  return true;
}

bool Sending::OnFetched() {
  if (stage_ != Stage::kOffered || exposure_ == nullptr) return false;
  sent_ = size();
  stage_ = Stage::kDraining;
  Advance();
  return true;
}

void Sending::Advance() {
  if (stage_ == Stage::kOffered) return;
  while (sent_ < size() && under_way_ < kWindow) SendPiece();
  if (under_way_ != 0) return;
  if (std::exchange(stage_, Stage::kDraining) == Stage::kPutting) {
    courier_.Post(peer_, this, {.kind = PacketKind::kWritten});
  }
  if (under_way_ == 0) End(absl::OkStatus());
}

void Sending::SendPiece() {
  const bool putting = stage_ == Stage::kPutting;
  const size_t most = putting ? kRdmaPieceBytes : courier_.traits().packet_bytes;
  const Convertor piece = message_->data.Slice(sent_, std::min(most, size() - sent_));
  const size_t position = std::exchange(sent_, sent_ + piece.size());
  if (putting) return courier_.Put(*this, {key_.data(), key_.size()}, position, piece);
  courier_.Post(peer_, this, {.kind = PacketKind::kData, .amount = position}, piece);
}

void Sending::End(const absl::Status& status) {
  if (exposure_ != nullptr) courier_.wire().Conceal(*std::exchange(exposure_, nullptr));
  key_ = PooledBytes();
  Unlink();
  pool_.Return(*this);
  message_->Finish(status);
}

}  // namespace tutti::core
