// Carries control messages between ranks, from periodic tasks. It keeps no receive posted, because
// transports poll for as long as there is one.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "diagnostics/watchdog/control_message.h"
#include "transport/messenger.h"

namespace tutti::core {

class ControlChannel {
 public:
  struct Received {
    int sender;
    ControlMessage message;
  };

  // It hears only the other ranks' channels of the same name.
  ControlChannel(Messenger& messenger, std::string_view name);
  ControlChannel(const ControlChannel&) = delete;
  ControlChannel& operator=(const ControlChannel&) = delete;
  ~ControlChannel();

  void Send(int peer, const ControlMessage& message);

  // The control messages that have come since the last call.
  std::vector<Received> Collect();

 private:
  template <class Direction>
  struct Buffered final : Direction {
    void Finish(const absl::Status& /*status*/) override { finished = true; }

    std::string bytes;
    bool finished = false;
  };

  void DropFinishedSends();

  Messenger& messenger_;
  const MatchKey match_key_;
  std::list<Buffered<Outgoing>> sends_;
  std::list<Buffered<Incoming>> receives_;
};

}  // namespace tutti::core
