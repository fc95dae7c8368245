#pragma once

#include <vector>

#include "base/ranges.h"
#include "diagnostics/wording.h"

namespace tutti::core {

// The world's ranks with which a pending request has a transfer open, rising. A receive from any
// rank awaits none in particular.
inline std::vector<int> AwaitedBy(const ScheduledRequest& request) {
  std::vector<int> ranks;
  if (const Descriptor* collective = AsCollective(request)) {
    for (const Fragment& fragment : collective->running_fragments()) {
      for (const Dependency& dependency : fragment.dependencies()) {
        ranks.push_back(dependency.transfer().peer);
      }
    }
  }
  const MessageRequest* message = AsMessage(request);
  if (message != nullptr && message->arguments().peer != kAnySource) {
    ranks.push_back(message->context().team().world_ranks()[message->arguments().peer]);
  }
  return Rising(ranks);
}

}  // namespace tutti::core
