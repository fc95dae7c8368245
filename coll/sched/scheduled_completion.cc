#include "coll/sched/scheduled_completion.h"

namespace tutti::core {

int ScheduledCompletion::Complete(CompletionCall call, Requests requests, std::span<int> indices) {
  if (!call.waits) {
    if (call.scope != CompletionCall::kOne || requests[0]->pending()) scheduler_.Test();
    scheduler_.CatchUp(requests.size());
    return FindComplete(call, requests, indices);
  }
  int found = 0;
  if (!call.picks()) {
    for (Request* request : requests) Wait(*request);
    return found;
  }
  scheduler_.WaitUntil([&] {
    found = FindComplete(call, requests, indices);
    if (found == kNoneComplete) scheduler_.CatchUp(requests.size());
    return found != kNoneComplete;
  });
  return found;
}

[[gnu::hot]] void ScheduledCompletion::Wait(Request& request) {
  if (request.pending()) Await(request);
}

[[gnu::hot, gnu::flatten, gnu::noinline]] void ScheduledCompletion::Await(const Request& request) {
  scheduler_.WaitUntil([&] { return !request.pending(); });
}

}  // namespace tutti::core
