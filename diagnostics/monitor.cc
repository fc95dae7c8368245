#include "diagnostics/monitor.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/error.h"
#include "diagnostics/status/take_snapshot.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

// A rank with very many requests or communicators gets fewer turns, rather than slower calls.
constexpr int kRestPerUnitOfWork = 200;
constexpr Duration kMaxRest = 1s;
constexpr Duration kStandstill = 1s;
constexpr char kNoStandstill[] = "no snapshot: this rank has not stood still for a second\n";

uint64_t CountCalls(const Collectives& collectives) {
  uint64_t calls = 0;
  for (const CollectiveContext& context : collectives.contexts()) calls += context.sequence;
  return calls;
}

// The program's own thread may be inside a call that holds the stream.
void FlushIfFree(FILE* stream) {
  if (ftrylockfile(stream) != 0) return;
  std::fflush(stream);
  funlockfile(stream);
}

}  // namespace

Monitor::Monitor(Engine& engine)
    : engine_(engine), ages_(engine.scheduler()), last_call_seen_(Clock::now()) {
  const std::chrono::duration<double> limit(engine.settings().watchdog_seconds);
  if (limit > 0s) watchdog_.emplace(engine, std::chrono::ceil<Duration>(limit));
  page_.Write(kNoStandstill);
  engine_.scheduler().AddPeriodicTask(*this);
}

Monitor::~Monitor() { engine_.scheduler().RemovePeriodicTask(*this); }

// The watchdog comes last: it takes in messages, which may end the requests that were just seen.
void Monitor::RunPeriodicTask(Instant now) {
  if (now < next_turn_) return;
  const Instant start = Clock::now();
  ages_.Look(now);
  engine_.LastingNativeCalls(now);  // Their ages count from the first look.
  UpdatePage(now);
  next_turn_ = now + std::min(kRestPerUnitOfWork * (Clock::now() - start), kMaxRest);
  server_.Serve([&] {
    engine_.messenger().Sweep();  // Messages that nothing expects may still lie in a transport.
    ages_.Look(now);
    return SnapshotText(now);
  });
  if (!watchdog_) return;
  if (const auto report = watchdog_->Tick(ages_.oldest(), now)) Announce(*report);
}

void Monitor::UpdatePage(Instant now) {
  const uint64_t calls = CountCalls(engine_.collectives());
  if (std::exchange(calls_seen_, calls) != calls) last_call_seen_ = now;
  const Instant oldest = ages_.oldest().empty() ? now : ages_.oldest().front().first_seen;
  if (now - std::min(oldest, last_call_seen_) < kStandstill) return page_.Write(kNoStandstill);
  if (now < next_page_) return;
  next_page_ = now + kStandstill;
  page_.Write(SnapshotText(now));
}

void Monitor::Announce(const std::string& report) {
  Notify(report);
  if (!engine_.settings().watchdog_abort) return;
  engine_.messenger().Fail(
      Error(Fault::kPeerFailed, "the watchdog ended the job, as TUTTI_WATCHDOG_ABORT asks"));
  FlushIfFree(stdout);
  _exit(EXIT_FAILURE);
}

std::string Monitor::SnapshotText(Instant now) const {
  return Describe(TakeSnapshot(engine_, ages_, now));
}

}  // namespace tutti::core
