#include "diagnostics/watchdog/inquiry.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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

}  // namespace

// Two ranks that inquire at once both leave the decision to the lowest rank that waits.
bool Inquiry::IsWorthReporting() const {
  for (const auto& [rank, answer] : answers) {
    if (answer.call_status == CallStatus::kWaiting) return !answer.asked_by_another;
  }
  return false;
}

std::string Inquiry::Finding(const Layout& layout) const {
  const std::string opening =
      absl::StrCat(alarm.call, " has waited ",
                   FormatSeconds(std::chrono::milliseconds(alarm.waited_milliseconds)), ": ");
  if (const Groups culprits = Culprits(*this); !culprits.empty()) {
    return opening + Tell(culprits, layout);
  }
  Groups everybody;
  for (const auto& [rank, answer] : answers) everybody[Present(answer)].push_back(rank);
  return absl::StrCat(opening, "no rank is missing: ", Tell(everybody, layout),
                      "; TUTTI_CHECK=on compares the arguments");
}

}  // namespace tutti::core
