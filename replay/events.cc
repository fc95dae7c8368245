#include "replay/events.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tutti::core::replay {
namespace {

// clang-format off
constexpr std::array kActionNames = {
    "send", "receive", "probe", "iprobe", "mprobe", "improbe", "mrecv", "start", "cancel", "test",
    "wait", "testany", "waitany", "testall", "waitall", "testsome", "waitsome", "get_status",
    "new_communicator", "query", "collective"};
// clang-format on
static_assert(kActionNames.size() == static_cast<size_t>(Action::kFirstCollective));

const char* NameOfAction(size_t action) {
  if (action < kActionNames.size()) return kActionNames[action];
  return kCollectiveTraits.at(action - kActionNames.size()).name;
}

std::string Wild(int value) {
  if (value == kNoPeer) return "nobody";
  return value == kAny ? "any" : absl::StrCat(value);
}

std::string TextOf(const CallEvent& call) {
  std::string text = NameOfAction(static_cast<size_t>(call.action));
  if (call.action <= Action::kTryMatchedProbe) {
    absl::StrAppend(&text, call.action == Action::kSend ? " to=" : " from=", Wild(call.peer),
                    " tag=", Wild(call.tag));
  } else if (call.action >= Action::kTestAny && call.action <= Action::kWaitSome) {
    absl::StrAppend(&text, " requests=", call.peer);
  } else if (call.action >= Action::kFirstCollective && call.peer != kNoPeer) {
    absl::StrAppend(&text, " root=", call.peer);
  }
  if (call.communicator != 0) absl::StrAppend(&text, " communicator=", call.communicator);
  return text;
}

std::string TextOf(const EmptyPolls& empty_polls) {
  std::vector<std::string> names;
  for (size_t bit = 0; bit < 32; ++bit) {
    if ((empty_polls.actions >> bit & 1) != 0) names.emplace_back(NameOfAction(bit));
  }
  return absl::StrCat(absl::StrJoin(names, ", "), ": nothing, ", empty_polls.polls,
                      empty_polls.polls == 1 ? " time" : " times");
}

std::string TextOf(const CompletedIndex& pick) { return absl::StrCat("index ", pick.index); }

std::string TextOf(const PollResult& verdict) { return verdict.picks < 0 ? "none active" : "done"; }

std::string TextOf(const Match& match) {
  if (match.cancelled) return absl::StrCat("@", match.operation, " was withdrawn");
  return absl::StrCat("@", match.operation, " matched from=", Wild(match.source));
}

std::string TextOf(const Data& data) { return absl::StrCat("data bytes=", data.bytes.size()); }

std::string TextOf(const Outcome& outcome) {
  std::string text =
      absl::StrCat("@", outcome.operation, outcome.cancelled ? " cancelled" : " complete");
  if (outcome.source >= 0) {
    absl::StrAppend(&text, " from=", outcome.source, " tag=", outcome.tag,
                    " bytes=", outcome.bytes);
  }
  if (outcome.error != 0) absl::StrAppend(&text, " error=", outcome.error);
  return text;
}

std::string TextOf(const End& /*end*/) { return "end of the run"; }

}  // namespace

std::string Describe(const Event& event) {
  return std::visit([](const auto& alternative) { return TextOf(alternative); }, event);
}

Tick TicksOf(const Event& event) {
  if (const auto* empty_polls = std::get_if<EmptyPolls>(&event)) return empty_polls->polls;
  return std::holds_alternative<CallEvent>(event) ? 1 : 0;
}

}  // namespace tutti::core::replay
