// Which cases and variants a sweep covers.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/case.h"
#include "diagnostics/profile/profile.h"
#include "topo/tree.h"

namespace tutti::core {

// Every combination is measured. An empty list of the engine's choices leaves that to the engine.
struct Plan {
  std::vector<Collective> collectives;
  std::vector<CallForm> forms;
  std::vector<size_t> sizes;
  std::vector<Data> data;
  std::vector<Memory> memories;
  std::vector<int> rank_counts;  // Rising. Empty for the whole job.
  std::vector<Placement> placements;

  std::vector<const Algorithm*> algorithms;
  std::vector<Hierarchy> hierarchies;
  std::vector<Route> routes;
  std::vector<size_t> fragment_sizes;
  std::vector<Scope> levels;  // Which the next two apply to, one at a time. Empty for all at once.
  std::vector<LevelAlgorithm> level_algorithms;
  std::vector<int> radices;

  struct Call {
    auto operator<=>(const Call&) const = default;

    Collective collective;
    CallForm form;
    size_t bytes;
    int ranks;  // 0 for any.
  };
  std::set<Call> only;  // If there are any, they take the place of `sizes`.
};

// The same as the user wrote it. "each" stands for all names, and "8..1m" for sizes that double.
struct PlanWords {
  std::vector<std::string> collectives = {"bcast", "allreduce"};
  std::vector<std::string> forms = {"nonblocking"};
  std::vector<std::string> sizes = {"8", "64", "512", "4k", "32k", "256k", "2m"};
  std::vector<std::string> data = {"warm", "fresh"};
  std::vector<std::string> memories = {"private"};
  std::vector<std::string> rank_counts;
  std::vector<std::string> placements = {"packed"};
  std::vector<std::string> algorithms;
  std::vector<std::string> hierarchies;
  std::vector<std::string> routes;
  std::vector<std::string> fragment_sizes;
  std::vector<std::string> levels;
  std::vector<std::string> level_algorithms;
  std::vector<std::string> radices;
};

absl::StatusOr<Plan> ParsePlan(const PlanWords& words);
// With the calls and sizes of an application. Unless `words` name ranks, each call is measured on
// as many as it had.
absl::StatusOr<Plan> PlanLike(const Profile& profile, PlanWords words);

// The ranks that take part, in rising order. Rank 0 is always among them.
std::vector<int> PickRanks(const Tree& tree, int count, Placement placement);

std::vector<Case> CasesOf(const Plan& plan, const Shape& shape, Placement placement);

// Each is a rule that forces some choices, with its name as origin. The first forces none.
std::vector<Rule> VariantsOf(const Plan& plan, Collective collective);

}  // namespace tutti::core
