#include "diagnostics/watchdog/control_channel.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"

namespace tutti::core {
namespace {

Convertor BytesOf(std::string& text) {
  return {reinterpret_cast<std::byte*>(text.data()), text.size()};
}

}  // namespace

ControlChannel::ControlChannel(Messenger& messenger, std::string_view name)
    : messenger_(messenger), match_key_{.context = HashText(name)} {}

// The transports outlive the transfers, so they must let go of them.
ControlChannel::~ControlChannel() {
  DropFinishedSends();
  if (sends_.empty() && receives_.empty()) return;
  messenger_.Fail(Error(Fault::kRequest, "Tutti was shut down"));
}

void ControlChannel::Send(int peer, const ControlMessage& message) {
  Buffered<Outgoing>& transfer = sends_.emplace_back();
  transfer.bytes = EncodeControlMessage(message);
  transfer.peer = peer;
  transfer.match_key = match_key_;
  transfer.data = BytesOf(transfer.bytes);
  messenger_.Send(transfer);
}

std::vector<ControlChannel::Received> ControlChannel::Collect() {
  DropFinishedSends();
  messenger_.Sweep();
  while (const Arrival* arrival = messenger_.Probe(kAnyPeer, match_key_, Match::kExact)) {
    Buffered<Incoming>& transfer = receives_.emplace_back();
    transfer.bytes.resize(std::min(arrival->bytes, kMaxControlMessageBytes));
    transfer.peer = arrival->peer;
    transfer.match_key = match_key_;
    transfer.data = BytesOf(transfer.bytes);
    messenger_.Receive(transfer);
  }
  std::vector<Received> received;
  receives_.remove_if([&](const Buffered<Incoming>& transfer) {
    if (!transfer.finished) return false;
    std::optional<ControlMessage> message =
        DecodeControlMessage(transfer.bytes, messenger_.ranks());
    if (message) received.push_back({transfer.peer, *std::move(message)});
    return true;
  });
  return received;
}

void ControlChannel::DropFinishedSends() {
  sends_.remove_if([](const Buffered<Outgoing>& transfer) { return transfer.finished; });
}

}  // namespace tutti::core
