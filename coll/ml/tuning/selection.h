// Chooses how to run a call. The choice follows from what all ranks know alike, and nothing else.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coll/ml/algorithm.h"
#include "coll/ml/call.h"
#include "topo/tree.h"
#include "transport/transfer.h"

namespace tutti::core {

struct Shape {
  int ranks = 1;
  int hosts = 1;
  bool crowded = false;  // Some rank's machine has more ranks than cores.
};

template <class T>
struct Range {
  T min = 0;
  T max = std::numeric_limits<T>::max();  // Included.

  bool Contains(T value) const { return min <= value && value <= max; }
};

// Each part of a choice comes from the first rule that fits the call and gives that part.
struct Rule {
  Collective collective = Collective::kBarrier;
  // The packed bytes of the message, or of one rank's block (the mean, where blocks differ).
  // Always 0 for gatherv, scatterv and alltoallv, whose sizes not all ranks know.
  Range<size_t> bytes;
  Range<int> ranks;
  Range<int> hosts;
  std::optional<bool> crowded;

  const Algorithm* algorithm = nullptr;  // Passed over if it cannot keep the rank order needed.
  std::optional<Hierarchy> hierarchy;
  std::optional<Route> route;
  std::optional<size_t> fragment_bytes;  // At least kMinFragmentBytes.

  std::string origin;  // For explanations: "tuning.toml:12".
};

inline constexpr size_t kMinFragmentBytes = 64;

struct Choice {
  const Algorithm* algorithm = nullptr;
  Hierarchy hierarchy = Hierarchy::kAll;
  Route route = Route::kAuto;
  size_t fragment_bytes = 0;
};

// How free a reduction is to rearrange its operands.
enum class Ordering : uint8_t {
  kAny,
  kRankOrder,     // The operation is not commutative.
  kReproducible,  // Neither placement nor tuning may change a bit.
};

struct Selection {
  Choice choice;
  Range<size_t> holds_for;           // Other sizes that get the same choice.
  std::vector<const Rule*> reasons;  // The rules that gave its parts.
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

const char* NameOf(Route route);  // "auto", "staged", "single_copy"

}  // namespace tutti::core
