#include "coll/sched/scheduled_completion.h"

namespace tutti::core {

bool ScheduledCompletion::Test(Request& request) {
  if (request.pending()) scheduler_.Test();
  return !request.pending();
}

[[gnu::hot, gnu::flatten]] void ScheduledCompletion::Wait(Request& request) {
  scheduler_.WaitUntil([&] { return !request.pending(); });
}

void ScheduledCompletion::Advance(Requests requests) {
  scheduler_.Test();
  scheduler_.CatchUp(requests.size());
}

template <class Predicate>
void ScheduledCompletion::AwaitAny(Requests requests, const Predicate& found) {
  scheduler_.WaitUntil([&] {
    if (found()) return true;
    scheduler_.CatchUp(requests.size());
    return false;
  });
}

int ScheduledCompletion::TestAny(Requests requests) {
  Advance(requests);
  return FirstComplete(requests);
}

int ScheduledCompletion::WaitAny(Requests requests) {
  int index = kNoneComplete;
  AwaitAny(requests, [&] { return (index = FirstComplete(requests)) != kNoneComplete; });
  return index;
}

bool ScheduledCompletion::TestAll(Requests requests) {
  Advance(requests);
  return AllComplete(requests);
}

void ScheduledCompletion::WaitAll(Requests requests) {
  for (Request* request : requests) Wait(*request);
}

int ScheduledCompletion::TestSome(Requests requests, std::span<int> indices) {
  Advance(requests);
  return ListComplete(requests, indices);
}

int ScheduledCompletion::WaitSome(Requests requests, std::span<int> indices) {
  int count = 0;
  AwaitAny(requests, [&] { return (count = ListComplete(requests, indices)) != 0; });
  return count;
}

}  // namespace tutti::core
