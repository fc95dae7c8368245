#include "diagnostics/side_channel.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/hash.h"

namespace tutti::core {
namespace {

Convertor BytesOf(std::string& text) {
  return {reinterpret_cast<std::byte*>(text.data()), text.size()};
}

}  // namespace

SideChannel::SideChannel(Messenger& messenger, std::string_view name, size_t max_bytes)
    : messenger_(messenger), match_key_{.context = HashText(name)}, max_bytes_(max_bytes) {}

// The transports outlive the transfers, so they must let go of them.
SideChannel::~SideChannel() {
  DropFinishedSends();
  if (idle()) return;
  messenger_.Fail(Error(Fault::kRequest, "Tutti was shut down"));
}

void SideChannel::Send(int peer, std::string bytes) {
  Buffered<Outgoing>& transfer = sends_.emplace_back();
  transfer.bytes = std::move(bytes);
  transfer.peer = peer;
  transfer.match_key = match_key_;
  transfer.data = BytesOf(transfer.bytes);
  messenger_.Send(transfer);
}

std::vector<SideChannel::Received> SideChannel::Collect() {
  DropFinishedSends();
  messenger_.Sweep();
  while (const Arrival* arrival = messenger_.Probe(kAnyPeer, match_key_, Match::kExact)) {
    Buffered<Incoming>& transfer = receives_.emplace_back();
    transfer.bytes.resize(std::min(arrival->bytes, max_bytes_));
    transfer.peer = arrival->peer;
    transfer.match_key = match_key_;
    transfer.data = BytesOf(transfer.bytes);
    messenger_.Receive(transfer);
  }
  std::vector<Received> received;
  receives_.remove_if([&](Buffered<Incoming>& transfer) {
    if (transfer.finished) received.push_back({transfer.peer, std::move(transfer.bytes)});
    return transfer.finished;
  });
  return received;
}

void SideChannel::DropFinishedSends() {
  sends_.remove_if([](const Buffered<Outgoing>& transfer) { return transfer.finished; });
}

}  // namespace tutti::core
