#include "replay/layer.h"

namespace tutti::core::replay {
namespace {

CallEvent StepFor(Action action, Requests requests) {
  return {.action = action, .peer = static_cast<int>(requests.size())};
}

}  // namespace

template <class Live>
int JournalLayer::Choose(Action action, Requests requests, std::span<int> indices,
                         const Live& live) {
  return journal_.Decide(StepFor(action, requests), indices, live, [&](int count) {
    for (int i = 0; i < count; ++i) below().Wait(*requests[indices[i]]);
  });
}

int JournalLayer::Any(Action action, Requests requests, int (CompletionTable::*entry)(Requests)) {
  int index = 0;
  const int count = Choose(action, requests, {&index, 1}, [&] {
    index = (below().*entry)(requests);
    return index < 0 ? index : 1;
  });
  return count < 0 ? count : index;
}

bool JournalLayer::Test(Request& request) {
  const auto live = [&] { return below().Test(request) ? 0 : kNoneComplete; };
  const auto force = [&](int) { below().Wait(request); };
  return journal_.Decide({.action = Action::kTest}, {}, live, force) != kNoneComplete;
}

void JournalLayer::Wait(Request& request) {
  journal_.Stamp({.action = Action::kWait});
  below().Wait(request);
}

int JournalLayer::TestAny(Requests requests) {
  return Any(Action::kTestAny, requests, &CompletionTable::TestAny);
}

int JournalLayer::WaitAny(Requests requests) {
  return Any(Action::kWaitAny, requests, &CompletionTable::WaitAny);
}

bool JournalLayer::TestAll(Requests requests) {
  const auto live = [&] { return below().TestAll(requests) ? 0 : kNoneComplete; };
  const auto force = [&](int) { below().WaitAll(requests); };
  return journal_.Decide(StepFor(Action::kTestAll, requests), {}, live, force) != kNoneComplete;
}

void JournalLayer::WaitAll(Requests requests) {
  journal_.Stamp(StepFor(Action::kWaitAll, requests));
  below().WaitAll(requests);
}

int JournalLayer::TestSome(Requests requests, std::span<int> indices) {
  const int count = Choose(Action::kTestSome, requests, indices, [&] {
    const int found = below().TestSome(requests, indices);
    return found == 0 ? kNoneComplete : found;
  });
  return count == kNoneComplete ? 0 : count;
}

int JournalLayer::WaitSome(Requests requests, std::span<int> indices) {
  return Choose(Action::kWaitSome, requests, indices,
                [&] { return below().WaitSome(requests, indices); });
}

}  // namespace tutti::core::replay
