#include "replay/script.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "replay/stop.h"
#include "request/completion.h"

namespace tutti::core::replay {
namespace {

absl::flat_hash_map<Tick, Match> FindMatches(Reader reader) {
  absl::flat_hash_map<Tick, Match> matches;
  Tick clock = 0;
  while (const std::optional<Event> event = reader.Next()) {
    clock += TicksOf(*event);
    if (const auto* call = std::get_if<CallEvent>(&*event)) {
      if (call->peer == kAny) matches[clock] = {.operation = clock};
    } else if (const auto* match = std::get_if<Match>(&*event)) {
      matches[match->operation] = *match;
    } else if (const auto* outcome = std::get_if<Outcome>(&*event)) {
      const auto wildcard = matches.find(outcome->operation);
      if (wildcard != matches.end()) wildcard->second.source = outcome->source;
    }
  }
  return matches;
}

}  // namespace

Script::Script(Reader reader, bool alone)
    : reader_(std::move(reader)), alone_(alone), matches_(FindMatches(reader_)) {
  Advance();
}

std::optional<Match> Script::SelectAhead() const {
  const auto found = matches_.find(clock_);
  return found != matches_.end() ? std::optional(found->second) : std::nullopt;
}

bool Script::FailsNext(Tick operation) const {
  Reader ahead = reader_;
  std::optional<Event> event = next_;
  while (event && (std::holds_alternative<Data>(*event) || std::holds_alternative<Match>(*event))) {
    event = ahead.Next();
  }
  const Outcome* outcome = event ? std::get_if<Outcome>(&*event) : nullptr;
  return outcome != nullptr && outcome->operation == operation && outcome->error != 0;
}

void Script::Expect(const CallEvent& call) {
  ++clock_;
  if (!GoesOn()) return;
  const CallEvent* logged = NextAs<CallEvent>();
  if (logged == nullptr || *logged != call) Depart(Describe(call));
  Advance();
}

std::optional<int> Script::ExpectVerdict(const CallEvent& call, std::span<int> indices) {
  if (EmptyPolls* empty_polls = NextAs<EmptyPolls>()) {
    ++clock_;
    if ((empty_polls->actions >> static_cast<unsigned>(call.action) & 1) == 0)
      Depart(Describe(call));
    if (--empty_polls->polls == 0) Advance();
    return kNoneComplete;
  }
  Expect(call);
  size_t picks = 0;
  for (; const CompletedIndex* pick = NextAs<CompletedIndex>(); Advance()) {
    if (picks == indices.size() || pick->index >= call.peer) Depart(Describe(call));
    indices[picks++] = pick->index;
  }
  if (!GoesOn()) return std::nullopt;
  const PollResult* verdict = NextAs<PollResult>();
  if (verdict == nullptr || std::cmp_greater(verdict->picks, picks)) Depart(Describe(call));
  const int count = verdict->picks;
  Advance();
  return count;
}

std::optional<Outcome> Script::ExpectOutcome(const Activity& activity, const Outcome& actual) {
  if (alone_) Deliver(activity.receive_area);
  if (!GoesOn()) return std::nullopt;
  const Outcome* next = NextAs<Outcome>();
  if (next == nullptr || next->operation != activity.clock) Depart(Describe(actual));
  const Outcome logged = *next;
  if (!alone_ && (logged.source != actual.source || logged.tag != actual.tag)) {
    Depart(Describe(actual));
  }
  Advance();
  return logged;
}

void Script::ExpectEnd() {
  if (next_) Depart(Describe(End{}));
}

// Matches have been read ahead, and only a rank that is alone needs data.
void Script::Advance() {
  do {
    next_ = reader_.Next();
  } while (NextAs<Match>() != nullptr || (!alone_ && NextAs<Data>() != nullptr));
  if (NextAs<End>() != nullptr) next_.reset();
}

bool Script::GoesOn() {
  if (next_) return true;
  if (alone_) Stop(Where() + "the log ends here, and a rank alone cannot go on without it");
  if (!std::exchange(end_announced_, true)) {
    Notify(Where() + "the log ends here, and the run goes on freely");
  }
  return false;
}

void Script::Deliver(const ReceiveArea& receive_area) {
  for (const auto& [piece, type] : receive_area.pieces()) {
    for (size_t position = 0; position < piece.size(); Advance()) {
      const Data* data = NextAs<Data>();
      if (data == nullptr) return;
      if (data->bytes.size() > piece.size() - position) Depart("a smaller buffer");
      piece.Unpack(position, data->bytes);
      position += data->bytes.size();
    }
  }
  if (NextAs<Data>() != nullptr) Depart("a smaller buffer");
}

void Script::Depart(const std::string& actual) const {
  Stop(absl::StrCat(Where(), "the program departs from the log: expected \"",
                    Describe(next_.value_or(End{})), "\", but got \"", actual, "\""));
}

std::string Script::Where() const {
  return absl::StrCat("rank ", reader_.header().rank, ", clock ", clock_, ": ");
}

}  // namespace tutti::core::replay
