#include "transport/loopback.h"

#include <algorithm>

namespace tutti::core {
namespace {

constexpr size_t kPieceBytes = 16 << 10;

}  // namespace

bool Loopback::TrySend(int peer, const MatchKey& match_key, const Convertor& data) {
  if (data.size() > kPieceBytes) return false;
  const PooledBytes packed(messenger_.scheduler().blocks(), data.size());
  data.Pack(0, {packed.data(), packed.size()});
  messenger_.DeliverEager(peer, match_key, {packed.data(), packed.size()});
  return true;
}

void Loopback::Send(Outgoing& message) {
  Waiting& rendezvous = pool_.Take();
  rendezvous.message = &message;
  waiting_.PushBack(rendezvous);
  messenger_.DeliverReadyToSend(message.peer, message.match_key, message.data.size(), 0,
                                rendezvous);
}

void Loopback::StartReceive(Rendezvous& rendezvous, Incoming& receive) {
  auto& waiting = static_cast<Waiting&>(rendezvous);
  Outgoing& message = *waiting.message;
  waiting.Unlink();
  pool_.Return(waiting);
  const PooledBytes bounce(messenger_.scheduler().blocks(), kPieceBytes);
  for (size_t position = 0; position < message.data.size(); position += kPieceBytes) {
    const std::span piece(bounce.data(), std::min(kPieceBytes, message.data.size() - position));
    message.data.Pack(position, piece);
    receive.Deliver(position, piece);
  }
  message.Finish(absl::OkStatus());
  receive.Finish(absl::OkStatus());
}

void Loopback::Abandon(const absl::Status& cause) {
  while (!waiting_.empty()) waiting_.PopFront().message->Finish(cause);
}

}  // namespace tutti::core
