#include "base/footprint.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "coll/sched/background_thread.h"
#include "coll/sched/scheduled_request.h"
#include "gtest/gtest.h"

namespace tutti::core {
namespace {

bool Covers(const Footprint& footprint, const void* address) {
  return std::ranges::any_of(footprint.ranges(), [&](std::span<const std::byte> range) {
    return range.data() <= address && address < range.data() + range.size();
  });
}

[[TUTTI_KEPT_WARM]] int MarkedFunction() { return 1; }
int OtherFunction() { return 2; }

TEST(Footprint, CoversTheMarkedFunctionsAndNoOthers) {
  Footprint footprint;
  footprint.AddCodeKeptWarm();
  EXPECT_TRUE(Covers(footprint, reinterpret_cast<const void*>(MarkedFunction)));
  EXPECT_FALSE(Covers(footprint, reinterpret_cast<const void*>(OtherFunction)));
}

TEST(Footprint, LeavesOutWhatDoesNotFit) {
  const std::vector<char> bytes(Footprint::kMostBytes + 1);
  Footprint footprint;
  footprint.AddRange(nullptr, 1);
  footprint.AddRange(bytes.data(), bytes.size());
  EXPECT_TRUE(footprint.ranges().empty());
  for (const char& byte : bytes) footprint.Add(byte);
  EXPECT_TRUE(Covers(footprint, &bytes[Footprint::kMostRanges - 1]));
  EXPECT_FALSE(Covers(footprint, &bytes[Footprint::kMostRanges]));
}

TEST(Footprint, MayOutliveItsMemory) {
  constexpr size_t kBytes = 8 << 10;
  void* memory = mmap(nullptr, kBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Footprint footprint;
  footprint.AddRange(memory, kBytes);
  ASSERT_EQ(munmap(memory, kBytes), 0);
  ASSERT_TRUE(Covers(footprint, memory));
  footprint.Fetch();
}

// Takes one pass of progress, and notes what its footprint was added to.
class Errand final : public ScheduledRequest {
 public:
  explicit Errand(Scheduler& scheduler) : ScheduledRequest(RequestKind::kCollective, scheduler) {
    Open(Persistence::kPersistent);
  }

  void AddTo(Footprint& footprint) const override {
    ScheduledRequest::AddTo(footprint);
    seen = footprint;
  }

  mutable Footprint seen;

 private:
  Task Run() { co_await Defer(); }
  void Launch() override {
    Begin();
    FinishAfter(Run());
  }
  void Recycle() override {}
};

TEST(Footprint, IsTakenByTheThreadThatFinishesWhatTheProgramHasLeft) {
  Presence presence;
  Scheduler scheduler(Threading::kSerialized, false);
  scheduler.OpenDoorbells();
  scheduler.PublishPresenceAt(presence);
  const int front_end = 0;
  scheduler.SetFootprintHook([&](Footprint& footprint) { footprint.Add(front_end); });
  Errand errand(scheduler);
  const auto thread = BackgroundThread::Start(scheduler, std::nullopt);
  ASSERT_TRUE(thread.ok());
  {
    const Visit visit(scheduler);
    errand.Start();
  }
  while (presence.attendance != Attendance::kFinished) std::this_thread::yield();

  const Visit visit(scheduler);
  EXPECT_EQ(presence.attendance, Attendance::kAttended);
  EXPECT_FALSE(errand.pending());
  EXPECT_TRUE(Covers(errand.seen, &errand));
  EXPECT_TRUE(Covers(errand.seen, &front_end));
  EXPECT_TRUE(Covers(errand.seen, reinterpret_cast<const void*>(MarkedFunction)));
}

}  // namespace
}  // namespace tutti::core
