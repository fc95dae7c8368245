#include "transport/net/send_state.h"

#include <algorithm>
#include <utility>

namespace tutti::core {

size_t SendState::Start(Outgoing& message, uint64_t number, bool synchronous,
                        MessageTable<SendState>& table) {
  table_ = &table;
  table.Add(*this, number);
  message_ = &message;
  peer_ = message.peer;
  number_ = number;
  const size_t payload_bytes = Announce(synchronous);
  Advance();
  return payload_bytes;
}

size_t SendState::Announce(bool synchronous) {
  const Convertor& data = message_->data;
  const size_t packet_bytes = send_queue_.traits().packet_bytes;
  const bool small = size() <= packet_bytes;
  if (!small && data.contiguous() && send_queue_.traits().rdma) {
    region_ = send_queue_.wire().Register({data.data(), size()});
  }
  Header header = {
      .kind = PacketKind::kReadyToSend, .match_key = message_->match_key, .amount = size()};
  stage_ = Stage::kAnnounced;
  if (region_ != nullptr) {
    header.kind = PacketKind::kReadyToGet;
    sent_ = 0;
    send_queue_.Post(peer_, this, header, {region_->key.data(), region_->key.size()});
    return region_->key.size();
  }
  if (small && !synchronous) {
    header.kind = PacketKind::kEager;
    stage_ = Stage::kDraining;
  }
  sent_ = synchronous ? 0 : std::min(size(), packet_bytes);
  send_queue_.Post(peer_, this, header, data.Slice(0, sent_));
  return sent_;
}

bool SendState::OnClearToSend(std::span<const std::byte> key) {
  if (stage_ != Stage::kAnnounced) return false;
  stage_ = Stage::kStreaming;
  if (!key.empty() && send_queue_.traits().rdma) {
    key_ = send_queue_.Keep(key);
    stage_ = Stage::kPutting;
  }
  Advance();
  return true;
}

bool SendState::OnFetched() {
  if (stage_ != Stage::kAnnounced || region_ == nullptr) return false;
  sent_ = size();
  stage_ = Stage::kDraining;
  Advance();
  return true;
}

void SendState::Advance() {
  if (stage_ == Stage::kAnnounced) return;
  while (sent_ < size() && under_way_ < kWindow) SendPiece();
  if (under_way_ != 0) return;
  if (std::exchange(stage_, Stage::kDraining) == Stage::kPutting) {
    send_queue_.Post(peer_, this, {.kind = PacketKind::kWritten});
  }
  if (under_way_ == 0) End(absl::OkStatus());
}

void SendState::SendPiece() {
  const bool putting = stage_ == Stage::kPutting;
  const size_t most = putting ? kRdmaPieceBytes : send_queue_.traits().packet_bytes;
  const Convertor piece = message_->data.Slice(sent_, std::min(most, size() - sent_));
  const size_t position = std::exchange(sent_, sent_ + piece.size());
  if (putting) return send_queue_.Put(*this, {key_.data(), key_.size()}, position, piece);
  send_queue_.Post(peer_, this, {.kind = PacketKind::kData, .amount = position}, piece);
}

void SendState::End(const absl::Status& status) {
  if (region_ != nullptr) send_queue_.wire().Deregister(*std::exchange(region_, nullptr));
  key_ = PooledBytes();
  table_->Remove(*this);
  pool_.Return(*this);
  message_->Finish(status);
}

}  // namespace tutti::core
