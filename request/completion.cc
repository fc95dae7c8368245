#include "request/completion.h"

#include <algorithm>
#include <utility>

namespace tutti::core {

CompletionLayer::CompletionLayer(Completion& completion)
    : completion_(completion), below_(std::exchange(completion.top_, this)) {}

CompletionLayer::~CompletionLayer() {
  CompletionTable** link = &completion_.top_;
  while (*link != this) link = &static_cast<CompletionLayer*>(*link)->below_;
  *link = below_;
}

int FindComplete(CompletionCall call, Requests requests, std::span<int> indices) {
  if (!call.picks()) return std::ranges::any_of(requests, &Request::pending) ? kNoneComplete : 0;
  int count = 0;
  bool any_started = false;
  for (size_t i = 0; i < requests.size(); ++i) {
    any_started |= requests[i]->started();
    if (!requests[i]->started() || requests[i]->pending()) continue;
    indices[count++] = static_cast<int>(i);
    if (call.scope == CompletionCall::kAny) break;
  }
  if (!any_started) return kNoneStarted;
  return count == 0 ? kNoneComplete : count;
}

}  // namespace tutti::core
