// TUTTI_PROFILE: times every collective.
//
// To tell waiting from work, a rank must know when the last rank started each call. So it keeps the
// samples of a communicator's latest calls, and when it has a window of them, the ranks find the
// latest start of each by one allreduce in the background.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <vector>

#include "base/clock.h"
#include "diagnostics/profile/publisher.h"
#include "request/completion.h"

namespace tutti::core {

// What is kept for a context.
struct ProfileLog {
  struct Entry {
    CallSample sample;
    CallTally* tally;
  };
  struct Row {
    CallKind kind;
    const Algorithm* algorithm;
    CallTally* tally;
  };

  LocalRef<CollectiveContext> exchange;
  std::vector<Row> rows;
  std::deque<Entry> entries;  // Running calls point into it.
  size_t window_calls = 16;   // Short windows come first, so that an unfinished profile has some.
};

class Profiler final : private Sampler, private CompletionLayer {
 public:
  // Collective. The engine keeps it, and has it report at the end.
  static void Start(Engine& engine, std::string native_mpi);

  Profiler(Engine& engine, std::string native_mpi);
  ~Profiler() override;

 private:
  using Log = ProfileLog;
  using Entry = ProfileLog::Entry;

  struct Window {
    LocalRef<CollectiveContext> exchange;
    std::deque<Entry> entries;
    std::vector<uint64_t> starts;  // A time on the job's clock, and below it a rank.
    Request* request = nullptr;
    Ticks ticks_at_closing = 0;
    double seconds_at_closing = 0;
  };

  CallSample* OnStart(const Descriptor& descriptor) override;
  int Complete(CompletionCall call, Requests requests, std::span<int> indices) override;

  void AgreeOnTheClock();
  void OpenLog(CollectiveContext& context, bool on_edges);
  CallTally& TallyFor(Log& log, const Descriptor& descriptor);
  void CloseWindow(Log& log);
  void ReapWindows();
  void Account(const Window& window);
  Profile SoFar();
  void Finish();

  Engine& engine_;
  ProfilePublisher publisher_;
  Profile profile_;
  TickRate rate_;
  Instant epoch_;                           // Where the job's clock, which all hosts share, is 0.
  std::vector<std::shared_ptr<Log>> logs_;  // A context that lives holds its own too.
  size_t logs_after_sweep_ = 0;
  std::list<Window> windows_;
  size_t windows_after_reaping_ = 0;
};

}  // namespace tutti::core
