#include "diagnostics/watchdog/timeouts.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/ranges.h"
#include "diagnostics/watchdog/awaited.h"
#include "diagnostics/wording.h"
#include "request/snapshot.h"

namespace tutti::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTimeoutTurn = 200ms;
// Long enough for what a rank sent before it left to arrive, and for what it is sent to drain.
constexpr Duration kSettling = 1s;
// Enough for an inquiry whose first investigator is silent.
constexpr Duration kMaxInquiry = 10s;

std::string NameRequest(const ScheduledRequest& request) {
  if (AsMessage(request) == nullptr) return TitleOf(request);
  return absl::StrCat(TitleOf(request), " (", ArgumentsOf(request), ")");
}

}  // namespace

// The watchdog sees only requests that are overdue, so it needs no limit of its own.
Timeouts::Timeouts(Engine& engine)
    : engine_(engine),
      watchdog_(engine, Duration::zero(), "timeouts"),
      departures_(engine.messenger(), "departures") {
  engine_.scheduler().AddPeriodicTask(*this);
}

Timeouts::~Timeouts() { engine_.scheduler().RemovePeriodicTask(*this); }

void Timeouts::RunPeriodicTask(Instant now) {
  if (now < next_turn_ || !engine_.messenger().failure().ok()) return;
  next_turn_ = now + kTimeoutTurn;
  if (const std::optional<std::string> finding = Inspect(now)) {
    return engine_.messenger().Fail(Error(Fault::kPeerFailed, *finding));
  }
  ExchangeDepartures(now);
}

std::optional<std::string> Timeouts::Inspect(Instant now) {
  overdue_.clear();
  to_ask_.clear();
  if (!timers_.empty()) {
    for (const ScheduledRequest& request : engine_.scheduler().pending()) {
      const auto timer = timers_.find(&request);
      if (timer == timers_.end() || timer->second.run != request.runs()) continue;
      if (std::optional<std::string> finding = Judge(request, timer->second, now)) return finding;
    }
  }
  const std::optional<std::string> report = watchdog_.Tick(overdue_, now);
  if (!report) return std::nullopt;
  return "timed out: " + *report;
}

std::optional<std::string> Timeouts::Judge(const ScheduledRequest& request, const Timer& timer,
                                           Instant now) {
  const Duration waited = now - timer.start;
  if (waited < std::min(kSettling, timer.limit)) return std::nullopt;
  const int self = engine_.messenger().rank();
  const std::vector<int> awaited = AwaitedBy(request);
  for (const int peer : awaited) {
    const auto left = left_.find(peer);
    if (left == left_.end()) {
      to_ask_.push_back(peer);
    } else if (now - left->second >= kSettling) {
      return absl::StrCat("rank ", peer, " has left, but rank ", self, " awaits it in ",
                          NameRequest(request));
    }
  }
  if (waited < timer.limit) return std::nullopt;
  if (AsCollective(request) != nullptr && waited - timer.limit < kMaxInquiry) {
    overdue_.push_back({.request = &request, .last_moved = timer.start});
    return std::nullopt;
  }
  return absl::StrCat("timed out: on rank ", self, ", ", NameRequest(request), " has waited ",
                      FormatSeconds(waited), awaited.empty() ? "" : " for " + NameRanks(awaited));
}

// Only a rank that is leaving answers the question whether it is.
void Timeouts::ExchangeDepartures(Instant now) {
  if (!to_ask_.empty() && now >= next_questions_) {
    next_questions_ = now + kSettling;
    for (const int peer : Rising(to_ask_)) {
      departures_.Send(peer, {.kind = ControlMessage::Kind::kQuestion});
    }
  }
  for (const auto& [sender, message] : departures_.Collect()) {
    if (message.kind == ControlMessage::Kind::kAnswer) {
      left_.try_emplace(sender, now);
    } else if (leaving_) {
      departures_.Send(sender, {.kind = ControlMessage::Kind::kAnswer});
    }
  }
}

}  // namespace tutti::core
