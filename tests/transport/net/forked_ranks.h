// Ranks as child processes that talk through UCX alone. No launcher stands between them and the
// test, so none ends the job when a rank dies.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/settings.h"
#include "transport/messenger.h"

namespace tutti::core {

class ForkedRank {
 public:
  explicit ForkedRank(Messenger& messenger) : messenger_(messenger) {}

  Messenger& messenger() const { return messenger_; }
  int rank() const { return messenger_.rank(); }

  void WaitUntil(const std::function<bool()>& done) const {
    messenger_.scheduler().WaitUntil(done);
  }
  absl::Status Send(int peer, const Convertor& data = {}) const;
  absl::Status Receive(int peer, const Convertor& data = {}) const;
  absl::Status Barrier() const;

 private:
  Messenger& messenger_;
};

struct ForkedJob {
  int ranks = 2;
  Settings settings = DefaultSettings();
  std::function<void(int rank)> before_connecting;
};

// Returns how each rank ended: "ok", the text of its error, or "signal N". A rank that takes more
// than 20 seconds gets SIGALRM.
std::vector<std::string> RunForked(const ForkedJob& job,
                                   const std::function<absl::Status(const ForkedRank&)>& body);

}  // namespace tutti::core
