#include "coll/ml/tuning/default_rules.h"

#include <string>

namespace tutti::core {
namespace {

using enum Collective;

// From here on a message within a host is copied once, by the kernel: that call costs a tenth of
// the copy that it saves.
constexpr size_t kSingleCopyBytes = 256 << 10;
// Among many ranks it pays sooner: it then costs as much as finding the block's pieces would.
constexpr size_t kMinSingleCopyBytes = 32 << 10;
// A lane sorts a label for each rank of the job, and these must fit its post.
constexpr int kMaxRanksWithLabels = 16 << 10;

struct Verdict {
  const char* algorithm;
  const char* why;
  std::optional<size_t> fragment_bytes = {};  // Of a single copy.
};

// A binary tree over the ranks in their order, wherever they run.
Verdict InPairs(Collective collective, size_t bytes, const Shape& shape) {
  if (collective != kAllreduce) return {"stages", "a tree over the ranks"};
  if (bytes < kBytesPerExchange || shape.ranks <= 2) return {"recursive_doubling", "fewest steps"};
  return {"halving_doubling", "few bytes in few steps"};
}

// Staging copies a block twice. That pays where several ranks read it, or where it saves messages.
std::optional<Verdict> Directly(Collective collective, size_t bytes, const Shape& shape,
                                const Link& link) {
  const bool is_pair = shape.ranks == 2;
  const bool one_on_each_host = shape.ranks == shape.hosts;
  const bool copies_once = shape.hosts == 1 && bytes >= kSingleCopyBytes;
  const auto once = [&](const char* algorithm) {
    return Verdict{algorithm, "a block is copied once", is_pair ? 64 << 20 : 4 * kSingleCopyBytes};
  };
  const bool fills_link = shape.hosts > 1 && bytes >= link.message_bytes();
  switch (collective) {
    case kBcast:
      if (is_pair && copies_once) return once("linear");
      break;
    case kAllgather:
    case kAllgatherv:
      if (is_pair && copies_once) return once("pairwise");
      break;
    case kGather:
    case kScatter:
      if (copies_once) return once("linear");
      if (shape.hosts > 1 && bytes >= 4 * link.message_bytes())
        return Verdict{"linear", "the root's blocks fill its link"};
      break;
    case kAlltoall:
      if (copies_once || (shape.hosts == 1 && bytes >= kMinSingleCopyBytes &&
                          bytes * shape.ranks >= 4 * kSingleCopyBytes))
        return once("pairwise");
      if (fills_link) return Verdict{"pairwise", "single blocks fill the link"};
      break;
    case kGatherv:
    case kScatterv:
      if (is_pair || one_on_each_host) return Verdict{"linear", "there is nothing to merge"};
      break;
    case kAlltoallv:
      if (is_pair || one_on_each_host) return Verdict{"pairwise", "there is nothing to merge"};
      if (shape.ranks > kMaxRanksWithLabels) return Verdict{"pairwise", "too many blocks to sort"};
      break;
    default:
      if (IsNeighborhood(collective)) return Verdict{"direct", "it waits for neighbours alone"};
  }
  return std::nullopt;
}

}  // namespace

Rule BuiltInRule(Collective collective, size_t bytes, const Shape& shape, Ordering ordering,
                 const Link& link) {
  const bool in_pairs = ordering >= Ordering::kInPairs;
  const Verdict verdict = in_pairs ? InPairs(collective, bytes, shape)
                                   : Directly(collective, bytes, shape, link)
                                         .value_or(Verdict{"stages", "every rank does a part"});
  Rule rule = {.collective = collective,
               .algorithm = FindAlgorithm(collective, verdict.algorithm),
               .route = verdict.fragment_bytes ? std::optional(Route::kSingleCopy) : std::nullopt,
               .fragment_bytes = verdict.fragment_bytes,
               .origin = std::string("built in: ") + verdict.why};
  if (in_pairs) rule.hierarchy = Hierarchy::kFlat;
  if (in_pairs) rule.level.radix = 2;
  return rule;
}

}  // namespace tutti::core
