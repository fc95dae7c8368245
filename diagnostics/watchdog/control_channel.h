// Carries control messages between ranks, from periodic tasks.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "diagnostics/side_channel.h"
#include "diagnostics/watchdog/control_message.h"

namespace tutti::core {

class ControlChannel {
 public:
  struct Received {
    int sender;
    ControlMessage message;
  };

  // It hears only the other ranks' channels of the same name.
  ControlChannel(Messenger& messenger, std::string_view name)
      : channel_(messenger, name, kMaxControlMessageBytes), ranks_(messenger.ranks()) {}

  void Send(int peer, const ControlMessage& message) {
    channel_.Send(peer, EncodeControlMessage(message));
  }

  // The control messages that have come since the last call.
  std::vector<Received> Collect() {
    std::vector<Received> received;
    for (const auto& [sender, bytes] : channel_.Collect()) {
      if (std::optional<ControlMessage> message = DecodeControlMessage(bytes, ranks_))
        received.push_back({sender, *std::move(message)});
    }
    return received;
  }

 private:
  SideChannel channel_;
  const int ranks_;
};

}  // namespace tutti::core
