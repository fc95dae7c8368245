#include "tests/coll/ml/job.h"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace tutti::test {
namespace {

constexpr unsigned kSecondsPerCase = 120;
constexpr size_t kMaxFaults = 20;

std::array<char, 512> current_case;

void ReportAndDie(int signal) {
  for (const char* text : {signal == SIGALRM ? "hung in: " : "died in: ",
                           static_cast<const char*>(current_case.data()), "\n"}) {
    if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

Job::Job() {
  for (const int signal : {SIGALRM, SIGABRT, SIGSEGV, SIGBUS, SIGFPE, SIGTERM}) {
    struct sigaction present{};
    sigaction(signal, nullptr, &present);
    // A sanitizer's own handler says more.
    if (present.sa_handler == SIG_DFL) std::signal(signal, ReportAndDie);
  }
}

Job::~Job() { alarm(0); }

void Job::Announce(const std::string& what) {
  std::snprintf(current_case.data(), current_case.size(), "%s", what.c_str());
  alarm(kSecondsPerCase);
}

void Job::Fault(core::Engine& engine, const std::string& problem) {
  if (++faults_ > kMaxFaults) return;
  std::fprintf(stderr, "FAULT %s: rank %d: %s\n", current_case.data(), engine.world().rank(),
               problem.c_str());
}

void Job::Judge(core::Engine& engine, Trial& trial) {
  if (const std::string verdict = trial.Verdict(); !verdict.empty()) Fault(engine, verdict);
}

void Job::Finish(core::Engine& engine, core::Request& request) {
  if (const absl::Status deadlock = Await(engine, request); !deadlock.ok()) {
    Fault(engine, core::MessageOf(deadlock));
    std::abort();
  }
  const core::EngineGuard guard(engine.scheduler());
  if (!request.status().ok()) Fault(engine, core::MessageOf(request.status()));
  request.Retire();
}

core::Request& Job::Accepted(core::Engine& engine, const absl::StatusOr<core::Request*>& request) {
  if (request.ok()) return **request;
  Fault(engine, "refused: " + core::MessageOf(request.status()));
  std::abort();
}

void Job::SetTuning(const std::vector<core::Rule>& rules) {
  for (core::Engine* engine : engines()) {
    const core::EngineGuard guard(engine->scheduler());
    engine->collectives().SetTuning(rules);
  }
}

}  // namespace tutti::test
