#include "coll/sched/scheduled_completion.h"

namespace tutti::core {

bool ScheduledCompletion::Test(Request& request) {
  if (request.pending()) scheduler_.Test();
  return !request.pending();
}

[[gnu::hot, gnu::flatten]] void ScheduledCompletion::Wait(Request& request) {
  scheduler_.WaitUntil([&] { return !request.pending(); });
}

int ScheduledCompletion::TestAny(Requests requests) {
  scheduler_.Test();
  return FirstComplete(requests);
}

int ScheduledCompletion::WaitAny(Requests requests) {
  int index = kNoneComplete;
  scheduler_.WaitUntil([&] { return (index = FirstComplete(requests)) != kNoneComplete; });
  return index;
}

bool ScheduledCompletion::TestAll(Requests requests) {
  scheduler_.Test();
  return AllComplete(requests);
}

void ScheduledCompletion::WaitAll(Requests requests) {
  for (Request* request : requests) Wait(*request);
}

int ScheduledCompletion::TestSome(Requests requests, std::span<int> indices) {
  scheduler_.Test();
  return ListComplete(requests, indices);
}

int ScheduledCompletion::WaitSome(Requests requests, std::span<int> indices) {
  int count = 0;
  scheduler_.WaitUntil([&] { return (count = ListComplete(requests, indices)) != 0; });
  return count;
}

}  // namespace tutti::core
