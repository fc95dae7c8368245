#include "diagnostics/watchdog/watchdog.h"

#include <csignal>
#include <deque>
#include <set>

#include "tests/faults/expect.h"
#include "tests/transport/sim/simulated_job.h"

namespace tutti::test {
namespace {

using namespace std::chrono_literals;

constexpr char kImpatient[] = "TUTTI_WATCHDOG=0.5";

// Rank 2 leads the second host, and waits for rank 3.
TEST(Watchdog, BlamesTheMissingRankOnceAndOnlyWarns) {
  RunningJob job(Scene(4, {"late", "3"}, {kImpatient, "TUTTI_NODE_MAP=0,0,1,1"}));
  job.AwaitOutput("has waited");
  sleep(1);
  job.Signal(3, SIGUSR1);
  const Outcome outcome = job.Finish();
  EXPECT_TRUE(Printed(outcome, 0, "has waited"));
  EXPECT_TRUE(Printed(outcome, 0, "tutti: Allreduce #2 on world has waited "));
  EXPECT_TRUE(Printed(outcome, 0, " s: rank 3 (host "));
  EXPECT_TRUE(Printed(outcome, 0, ") has not called it; its last call was Bcast #1\n"));
  EXPECT_TRUE(Printed(outcome, 0, "has the sum 4", 4));
}

TEST(Watchdog, NamesAStoppedRank) {
  RunningJob job(Scene(3, {"late", "1"}, {"TUTTI_WATCHDOG=1"}));
  job.Signal(1, SIGSTOP);
  job.AwaitOutput("has waited");
  job.Signal(1, SIGCONT);
  job.Signal(1, SIGUSR1);
  const Outcome outcome = job.Finish();
  EXPECT_TRUE(Printed(outcome, 0, " s: rank 1 (host "));
  EXPECT_TRUE(Printed(outcome, 0, ") does not answer: stopped, or outside Tutti"));
}

TEST(Watchdog, ShowsBothSidesOfADeadlockAndAborts) {
  const Outcome outcome =
      RunCommand(Scene(3, {"deadlock", "2"}, {kImpatient, "TUTTI_WATCHDOG_ABORT=on"}));
  EXPECT_TRUE(Printed(outcome, 1, "tutti: Barrier #"));
  EXPECT_TRUE(Printed(outcome, 1, "its last call was idup #1; it waits in Barrier #1 on rows"));
  EXPECT_TRUE(Printed(outcome, 1, ") have not called it; they wait in Barrier #2 on world"));
  EXPECT_TRUE(Printed(outcome, 1, "fails: the watchdog ended the job", 2));
}

TEST(Watchdog, ShowsTheArgumentsIfNobodyIsMissing) {
  const Outcome outcome =
      RunCommand(Scene(2, {"expectations"}, {kImpatient, "TUTTI_WATCHDOG_ABORT=on"}));
  EXPECT_TRUE(Printed(outcome, 1, "no rank is missing: rank"));
  EXPECT_TRUE(Printed(outcome, 1, "called Alltoallv("));
}

// 32 hosts of 8 ranks, with the default limit, on a clock of the test's own.
class WatchdogAtScale : public testing::Test {
 protected:
  WatchdogAtScale() {
    for (int rank = 0; rank < job_.size(); ++rank) {
      ages_.emplace_back(job_.engine(rank).scheduler());
      watchdogs_.emplace_back(job_.engine(rank), 300s);
    }
  }

  // The missing ranks come at last, so that the job ends in good order.
  ~WatchdogAtScale() override {
    for (const int rank : missing_) Call(rank);
    EXPECT_TRUE(job_.Finish(requests_).ok());
  }

  void Call(int rank) {
    requests_.push_back(job_.engine(rank).world().Start({.name = "Barrier"}).value());
  }

  void CallExcept(const std::set<int>& missing) {
    missing_ = missing;
    for (int rank = 0; rank < job_.size(); ++rank) {
      if (!missing.contains(rank)) Call(rank);
    }
  }

  // The reports of that time, during which the ranks below `first_awake` run no periodic task.
  std::vector<std::string> Pass(core::Duration time, int first_awake = 0) {
    std::vector<std::string> reports;
    for (const core::Instant end = now_ + time; now_ < end; now_ += 2s) {
      job_.network().RunUntil([] { return false; });
      for (int rank = first_awake; rank < job_.size(); ++rank) {
        ages_[rank].Look(now_);
        if (auto report = watchdogs_[rank].Tick(ages_[rank].oldest(), now_))
          reports.push_back(*report);
      }
    }
    return reports;
  }

  core::SimulatedJob job_{core::Cluster({.hosts = 32, .cores = 8}), core::DefaultSettings(), 1};
  std::deque<core::RequestAges> ages_;
  std::deque<core::Watchdog> watchdogs_;
  std::vector<core::Request*> requests_;
  std::set<int> missing_;
  core::Instant now_;
};

TEST_F(WatchdogAtScale, ReportsOnceAtTheLimit) {
  CallExcept({61, 62, 63, 201});
  EXPECT_TRUE(Pass(2s).empty());
  now_ += 280s;
  EXPECT_TRUE(Pass(18s).empty());
  EXPECT_EQ(Pass(20s),
            std::vector<std::string>{"Barrier #1 on world has waited 300 s: ranks "
                                     "61-63,201 (hosts host7, host25) have not called it"});
  now_ += 1000s;
  EXPECT_TRUE(Pass(20s).empty());
}

TEST_F(WatchdogAtScale, ReportsOnceThoughTheFirstHostIsSilentForAWhile) {
  CallExcept({0, 1, 2, 3, 4, 5, 6, 7});
  EXPECT_TRUE(Pass(2s, 8).empty());
  now_ += 300s;
  const std::vector<std::string> reports = Pass(80s, 8);
  ASSERT_EQ(reports.size(), 1);
  EXPECT_EQ(Count(reports[0], " s: ranks 0-7 (host host0) do not answer"), 1) << reports[0];
  EXPECT_TRUE(Pass(20s).empty());
}

}  // namespace
}  // namespace tutti::test
