// All the passes that take one rank through one piece of a call. They follow from the call's
// arguments and where the ranks are, so a later piece like it runs the same ones.
#pragma once

#include <span>
#include <vector>

#include "base/local_ref.h"
#include "coll/ml/plan/network_plan.h"
#include "coll/ml/plan/pass.h"

namespace tutti::core {

// What a plan depends on, beside its team and method.
struct PieceKey {
  bool operator==(const PieceKey&) const = default;

  size_t bytes = 0;  // Of the message's piece, or of the longest block's.
  size_t unit_bytes = 1;
  int root = 0;
  bool in_place = false;
};

struct PiecePlan : LocallyCounted {
  std::span<const Pass> passes() const { return std::span(storage).first(count); }

  PieceKey key;
  std::vector<size_t> block_starts;  // By position, where blocks differ.

  Extent input;             // The bytes that this rank brings.
  size_t output_first = 0;  // Where its result starts.
  bool gets_all = false;    // Then passes may leave their bytes in the output.
  size_t room = 0;          // What its posts take on its board.
  std::vector<Pass> storage;
  size_t count = 0;
};

// Follows a piece's bytes through their distributions, and writes down this rank's passes.
class PiecePlanner {
 public:
  // The plan's key and blocks are set.
  PiecePlanner(PiecePlan& plan, Collective collective, const RankMap& map, const HostGrid& grid,
               const NetworkPlan& network);

  Collective collective() const { return collective_; }
  const PieceKey& key() const { return plan_.key; }
  const RankMap& map() const { return map_; }
  const HostGrid& grid() const { return grid_; }
  const NetworkPlan& network() const { return network_; }
  // Of the ranks' blocks, by position.
  Offsets blocks() const;
  // Slices are cut at multiples of this: whole lines, unless that would split an element.
  size_t grain() const {
    return key().unit_bytes * std::max<size_t>(kCacheLine / key().unit_bytes, 1);
  }

  void Start(const Distribution& input) {
    plan_.input = input.mine;
    from_ = input;
  }
  // The same bytes, seen together with those of other ranks.
  void Regard(const Distribution& distribution) { from_ = distribution; }
  // Each rank gets its share from the posts that overlap it.
  void PassTo(const Distribution& to);
  // The same, into the output.
  void End(const Distribution& to, bool gets_all);

  // For other passes. The last one of a plan is assembled in the output.
  Pass& AddPass();
  Pass& AddCrossing();
  void End();

  // From 0 to 1, and different for each rank of the host.
  double turn() const {
    return static_cast<double>(grid_.turn()) / static_cast<double>(grid_.members().size());
  }

 private:
  Pass& Append();
  Pass& Redistribute(const Distribution& to);

  PiecePlan& plan_;
  Collective collective_;
  const RankMap& map_;
  const HostGrid& grid_;
  const NetworkPlan& network_;
  Distribution from_;
  unsigned steps_ = 0;
};

}  // namespace tutti::core
