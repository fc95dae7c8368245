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

int FirstComplete(Requests requests) {
  int outcome = kNoneStarted;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!requests[i]->started()) continue;
    if (!requests[i]->pending()) return static_cast<int>(i);
    outcome = kNoneComplete;
  }
  return outcome;
}

bool AllComplete(Requests requests) { return std::ranges::none_of(requests, &Request::pending); }

int ListComplete(Requests requests, std::span<int> indices) {
  int count = 0;
  bool any_started = false;
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!requests[i]->started()) continue;
    any_started = true;
    if (!requests[i]->pending()) indices[count++] = static_cast<int>(i);
  }
  return any_started ? count : kNoneStarted;
}

}  // namespace tutti::core
