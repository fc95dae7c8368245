#include "diagnostics/watchdog/inquiry.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/hash.h"
#include "base/ranges.h"
#include "diagnostics/wording.h"
#include "request/snapshot.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxHostsNamed = 4;
constexpr size_t kMaxGroups = 6;

// What is said of one rank, and of several.
using Predicate = std::pair<std::string, std::string>;
using Groups = std::map<Predicate, std::vector<int>>;

std::string NameHosts(const std::vector<int>& ranks, const Layout& layout) {
  std::set<int> hosts;
  for (const int rank : ranks) hosts.insert(layout.HostNumberOf(rank));
  if (hosts.size() > kMaxHostsNamed) return absl::StrCat("on ", hosts.size(), " hosts");
  const auto name = [&](std::string* text, int host) { *text += layout.hosts()[host].name; };
  return (hosts.size() == 1 ? "host " : "hosts ") + absl::StrJoin(hosts, ", ", name);
}

// The smallest groups come first, since the odd ones out are the likely cause.
std::string Tell(const Groups& groups, const Layout& layout) {
  std::vector<std::pair<Predicate, std::vector<int>>> sorted(groups.begin(), groups.end());
  std::ranges::sort(sorted, {}, [](const auto& group) {
    return std::pair(group.second.size(), group.second.front());
  });
  std::vector<std::string> clauses;
  std::vector<int> rest;
  for (const auto& [predicate, ranks] : sorted) {
    if (clauses.size() == kMaxGroups) {
      rest.insert(rest.end(), ranks.begin(), ranks.end());
    } else {
      clauses.push_back(absl::StrCat(NameRanks(ranks), " (", NameHosts(ranks, layout), ") ",
                                     ranks.size() == 1 ? predicate.first : predicate.second));
    }
  }
  if (!rest.empty()) clauses.push_back("see also " + NameRanks(rest));
  return absl::StrJoin(clauses, "; ");
}

Predicate Silent() {
  constexpr char kWhy[] = " not answer: stopped, or outside Tutti with no progress thread";
  return {absl::StrCat("does", kWhy), absl::StrCat("do", kWhy)};
}

Predicate Absent(const ControlMessage& answer) {
  Predicate predicate{"has not called it", "have not called it"};
  const auto add = [&](const char* one, const char* several, const std::string& what) {
    if (what.empty()) return;
    absl::StrAppend(&predicate.first, one, what);
    absl::StrAppend(&predicate.second, several, what);
  };
  add("; its last call was ", "; their last call was ", answer.call);
  add("; it waits in ", "; they wait in ", answer.other_wait);
  return predicate;
}

Predicate Present(const ControlMessage& answer) {
  if (answer.call_status != CallStatus::kWaiting) return {"has finished it", "have finished it"};
  return {"called " + answer.call, "called " + answer.call};
}

// A stranger may have finished the call and freed the communicator; but then nobody awaits it.
Groups Culprits(const Inquiry& inquiry) {
  std::set<int> awaited;
  for (const auto& [rank, answer] : inquiry.answers) {
    awaited.insert(answer.ranks.begin(), answer.ranks.end());
  }
  Groups culprits;
  for (const int rank : inquiry.alarm.ranks) {
    const auto found = inquiry.answers.find(rank);
    if (found == inquiry.answers.end()) {
      culprits[Silent()].push_back(rank);
      continue;
    }
    const ControlMessage& answer = found->second;
    if (answer.call_status == CallStatus::kBehind ||
        (answer.call_status == CallStatus::kNoCommunicator &&
         (awaited.empty() || awaited.contains(rank)))) {
      culprits[Absent(answer)].push_back(rank);
    }
  }
  return culprits;
}

// Ranks of which each awaits the next, and the last the first. Empty if there are none.
std::vector<int> FindCycle(const Inquiry& inquiry) {
  std::set<int> seen;
  for (const auto& [first, ignored] : inquiry.answers) {
    std::vector<int> path;
    int rank = first;
    while (seen.insert(rank).second) {
      const auto answer = inquiry.answers.find(rank);
      if (answer == inquiry.answers.end() || answer->second.ranks.empty()) break;
      path.push_back(std::exchange(rank, answer->second.ranks.front()));
    }
    if (const auto start = std::ranges::find(path, rank); start != path.end())
      return {start, path.end()};
  }
  return {};
}

bool AllWait(const Inquiry& inquiry) {
  const auto waits = [](const auto& entry) {
    return entry.second.call_status == CallStatus::kWaiting;
  };
  return inquiry.all_answered() && std::ranges::all_of(inquiry.answers, waits);
}

std::string FindingInNative(const Inquiry& inquiry, const std::string& time, const Layout& layout) {
  constexpr size_t kMaxShownOfCycle = 12;
  const std::vector<int> cycle = FindCycle(inquiry);
  Groups groups;
  for (const int rank : cycle.empty() ? inquiry.alarm.ranks : cycle) {
    const std::string& call = inquiry.answers.at(rank).call;
    groups[{"is in " + call, "are in " + call}].push_back(rank);
  }
  if (cycle.empty())
    return absl::StrCat("all ranks have waited in the native MPI for ", time, ": ",
                        Tell(groups, layout));
  const std::span shown = std::span(cycle).first(std::min(cycle.size(), kMaxShownOfCycle));
  return absl::StrCat("ranks ", absl::StrJoin(shown, " -> "),
                      shown.size() < cycle.size() ? " -> ... -> " : " -> ", cycle.front(),
                      " have waited for each other for ", time, ": ", Tell(groups, layout));
}

}  // namespace

// Two ranks that inquire at once both leave the decision to the lowest rank that waits.
bool Inquiry::IsWorthReporting() const {
  if (alarm.context == kNativeContext && !AllWait(*this) && FindCycle(*this).empty()) return false;
  for (const auto& [rank, answer] : answers) {
    if (answer.call_status == CallStatus::kWaiting) return !answer.asked_by_another;
  }
  return false;
}

std::string Inquiry::Finding(const Layout& layout) const {
  const std::string time = FormatSeconds(std::chrono::milliseconds(alarm.waited_milliseconds));
  if (alarm.context == kNativeContext) return FindingInNative(*this, time, layout);
  const std::string opening = absl::StrCat(alarm.call, " has waited ", time, ": ");
  if (const Groups culprits = Culprits(*this); !culprits.empty()) {
    return opening + Tell(culprits, layout);
  }
  Groups everybody;
  for (const auto& [rank, answer] : answers) everybody[Present(answer)].push_back(rank);
  return absl::StrCat(opening, "no rank is missing: ", Tell(everybody, layout),
                      "; TUTTI_CHECK=on compares the arguments");
}

uint64_t Inquiry::HashOfCalls() const {
  uint64_t hash = 0;
  for (const auto& [rank, answer] : answers) hash = HashCombine(hash, HashText(answer.call));
  return hash;
}

}  // namespace tutti::core
