// Carries bytes between ranks, from periodic tasks. It keeps no receive posted, because transports
// poll for as long as there is one.
#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "transport/messenger.h"

namespace tutti::core {

class SideChannel {
 public:
  struct Received {
    int sender;
    std::string bytes;
  };

  // It hears only the other ranks' channels of the same name, and cuts messages to `max_bytes`.
  SideChannel(Messenger& messenger, std::string_view name, size_t max_bytes);
  SideChannel(const SideChannel&) = delete;
  SideChannel& operator=(const SideChannel&) = delete;
  ~SideChannel();

  void Send(int peer, std::string bytes);

  // The messages that have come since the last call. A short one may overtake a long one.
  std::vector<Received> Collect();

  // Whether no message was on its way in or out, at the last Collect.
  bool idle() const { return sends_.empty() && receives_.empty(); }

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
  const size_t max_bytes_;
  std::list<Buffered<Outgoing>> sends_;
  std::list<Buffered<Incoming>> receives_;
};

}  // namespace tutti::core
