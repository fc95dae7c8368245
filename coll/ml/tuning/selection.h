// Chooses how to run a call. The choice follows from what all ranks know alike, and nothing else.
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coll/ml/algorithms/table.h"
#include "coll/ml/call/call.h"
#include "coll/ml/plan/network_plan.h"
#include "topo/tree.h"
#include "transport/transfer.h"

namespace tutti::core {

template <class T>
struct Range {
  T min = 0;
  T max = std::numeric_limits<T>::max();  // Included.

  bool Contains(T value) const { return min <= value && value <= max; }
  bool operator==(const Range&) const = default;
};

// In a rule that names no algorithm, each of these means the stages.
enum class LevelAlgorithm : uint8_t { kTree, kChain, kSlices };

// The part of a rule that speaks about levels.
struct LevelRule {
  bool chooses() const { return algorithm || radix; }
  bool Fits(Scope its_scope, int its_members) const {
    return scope.value_or(its_scope) == its_scope && members.Contains(its_members);
  }
  bool operator==(const LevelRule&) const = default;

  std::optional<Scope> scope;
  Range<int> members;
  std::optional<LevelAlgorithm> algorithm;
  std::optional<int> radix;  // The most members that meet in one step.
};

// Each part of a choice comes from the first rule that fits the call and gives that part.
struct Rule {
  Collective collective = Collective::kBarrier;
  // The packed bytes of the message, or of one rank's block (the mean, where blocks differ).
  // Always 0 where not all ranks know it; see IsSelectedBySize.
  Range<size_t> bytes;
  Range<int> ranks;
  Range<int> hosts;
  Range<int> ranks_per_host;  // The mean, rounded up.
  std::optional<bool> crowded;

  const Algorithm* algorithm = nullptr;
  std::optional<Hierarchy> hierarchy;
  std::optional<Route> route;
  std::optional<size_t> fragment_bytes;  // At least kMinFragmentBytes.
  LevelRule level;
  std::optional<Link> link;  // Such a rule holds for all calls, and has nothing else.

  // In place of an algorithm: the native MPI serves the call. Without one, the rule is passed over.
  bool native = false;

  std::string origin;  // For explanations: "tuning.toml:12".
};

inline constexpr size_t kMinFragmentBytes = 64;

struct Choice {
  const Algorithm* algorithm = nullptr;
  Hierarchy hierarchy = Hierarchy::kAll;
  Route route = Route::kAuto;
  size_t fragment_bytes = 0;
};

// Of the message, or of each block.
inline size_t MaxPieceBytes(const Choice& choice, int ranks) {
  if (choice.algorithm->cut != Cut::kAllBlocks) return choice.fragment_bytes;
  return std::max(choice.fragment_bytes / ranks, kMinFragmentBytes);
}

// How free a reduction is to rearrange its operands. All but the first keep the order of the ranks.
enum class Ordering : uint8_t {
  kAny,
  kRankOrder,     // The operation is not commutative.
  kInPairs,       // A large buffer that cannot be cut, so ranks cannot share its work by slices.
  kReproducible,  // Neither placement nor tuning may change a bit.
};

// An exchange takes as long as this many bytes do.
inline constexpr size_t kBytesPerExchange = 16 << 10;

struct Selection {
  // Takes the next hierarchy towards the flat one.
  void Coarsen();
  void PlanStages();

  Shape shape;
  Ordering ordering = Ordering::kAny;
  Choice choice;
  Link link;
  NetworkPlan network;                   // For an algorithm in stages.
  const Rule* native = nullptr;          // The rule that leaves the call to a native MPI.
  Range<size_t> holds_for;               // Other sizes that get the same choice.
  std::vector<const Rule*> reasons;      // The rules that gave its parts.
  std::vector<const Rule*> radix_rules;  // Those that fit the call and give a radix.
  const Rule* radix_rule = nullptr;      // The one that the network stage follows.
  std::shared_ptr<const Rule> built_in;
  size_t class_bytes = 0;  // The least size of its power of two, which stands for them all.
  std::optional<size_t> tuned_fragment_bytes;
};

// `tuning` comes before the built-in rules.
Selection Select(std::span<const Rule> tuning, Collective collective, size_t bytes,
                 const Shape& shape, Ordering ordering);

// What a call of `bytes` with a predefined operation would get.
inline Selection SelectAhead(std::span<const Rule> tuning, Collective collective, size_t bytes,
                             const Shape& shape, bool reproducible) {
  return Select(tuning, collective, IsSelectedBySize(collective) ? bytes : 0, shape,
                reproducible && Reduces(collective) ? Ordering::kReproducible : Ordering::kAny);
}

const char* NameOf(LevelAlgorithm algorithm);  // "tree", "chain", "slices"
const char* NameOf(Route route);               // "auto", "staged", "single_copy"

}  // namespace tutti::core
