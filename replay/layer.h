// The journal's layer of the completion table. In a replay, the layers below it see a wait for each
// request that the log names, and nothing of the polls that were empty.
#pragma once

#include "replay/journal.h"
#include "request/completion.h"

namespace tutti::core::replay {

class JournalLayer final : public CompletionLayer {
 public:
  JournalLayer(Completion& completion, Journal& journal)
      : CompletionLayer(completion), journal_(journal) {}

  int Complete(CompletionCall call, Requests requests, std::span<int> indices) override {
    const auto force = [&](int picks) {
      if (!call.picks()) below().Complete({call.scope, true}, requests, {});
      for (int i = 0; i < picks; ++i) below().Wait(*requests[indices[i]]);
    };
    const auto live = [&] { return below().Complete(call, requests, indices); };
    return journal_.Complete(call, static_cast<int>(requests.size()), indices, live, force);
  }

 private:
  Journal& journal_;
};

}  // namespace tutti::core::replay
