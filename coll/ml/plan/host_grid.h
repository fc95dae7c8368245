// A team's ranks on this host, as a grid. A row is a run of ranks that share a cache, and a column
// has one rank of each row. Ranks beyond the width of the shortest row are in no column.
//
//   row 0:  0  1  2  3        Within a row, bytes move at the speed of its cache. So rows reduce
//   row 1:  4  5  6  7        or collect first, and each rank then takes its part across in one
//   row 2:  8  9 10           step, flat among the rows.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "coll/ml/plan/distribution.h"
#include "coll/ml/plan/interval.h"
#include "coll/ml/plan/rank_map.h"
#include "topo/layout.h"

namespace tutti::core {

// What a pass between ranks costs, in the bytes that a rank could read meanwhile: 80 ns at 50 GB/s
// within a cache, and 400 ns at 10 GB/s between packages. Finding one more post costs as much as
// four lines.
inline constexpr size_t kPassBytes = 4 << 10;
inline constexpr size_t kPostBytes = 4 * kCacheLine;

class HostGrid {
 public:
  // `board` may be null.
  HostGrid(const RankMap& map, const Layout& layout, Hierarchy hierarchy, const Board* board);
  HostGrid(const HostGrid&) = delete;
  HostGrid& operator=(const HostGrid&) = delete;

  // Hosts are numbered in the order of their ranks' positions.
  int hosts() const { return map_.gateways.size(); }
  int host() const { return host_; }
  int HostAt(int position) const { return map_.HostAt(position); }
  Interval PositionsOf(int host) const { return {StartOf(host), StartOf(host + 1)}; }
  int StartOf(int host) const { return map_.host_starts[host]; }
  int GatewayOf(int host) const { return map_.gateways[host]; }

  // Members are this host's ranks, numbered from 0.
  Scope scope() const { return map_.host_scope; }
  Interval positions() const { return positions_; }
  int member() const { return member_; }
  std::span<const Board::Peer> members() const { return members_; }
  std::span<const Board::Peer> Members(Interval run) const {
    return members().subspan(run.first, run.size());
  }
  std::span<const Interval> rows() const { return rows_; }
  int row() const { return row_; }
  size_t width() const { return columns.shares.size(); }
  // A different one for each member, with a row's far apart. Ranks that read the same bytes start
  // so far into them, so that each line enters a cache once.
  size_t turn() const { return turn_; }

  // Whether a pass within the rows pays, where each member would otherwise read `bytes` from all.
  bool WantsRows(size_t bytes) const {
    return rows_.size() > 1 && width() > 1 && !ReadsDirectly(bytes);
  }
  bool ReadsDirectly(size_t bytes) const {
    const size_t size = members_.size();
    return size <= 2 || (size - 2) * bytes + size * kPostBytes <= kPassBytes + kPostBytes;
  }

  // One member has all the bytes.
  Distribution Only(int member, size_t bytes) const {
    return {std::span(alone_).subspan(member, 1),
            {0, bytes},
            {0, member == member_ ? bytes : 0},
            true,
            everyone.distant};
  }
  // Each of the others has. `shares` must last as long as the result.
  Distribution AllBut(int member, size_t bytes, std::array<Share, 2>& shares) const {
    shares = {{{{0, 1}, members().first(member)}, {{0, 1}, members().subspan(member + 1)}}};
    return {shares, {0, bytes}, {0, member == member_ ? 0 : bytes}, false, everyone.distant};
  }

  Division everyone;     // Each member has the one unit.
  Division own_row;      // Each member of this rank's row has.
  Division each;         // Member m has unit m.
  Division row_leaders;  // The first of each row has its members' units.
  Division row_slices;   // In this rank's row, column c has unit c.
  Division columns;      // In every row it has.
  Division own_column;   // Only this rank's share of that.

 private:
  void Divide(bool spans_caches, bool rows_span_caches);

  const RankMap& map_;
  int host_;
  Interval positions_;
  int member_;
  int row_ = 0;
  size_t turn_ = 0;
  std::vector<Interval> rows_;
  std::vector<Board::Peer> members_;
  std::vector<Board::Peer> by_column_;
  std::vector<Share> alone_;
};

}  // namespace tutti::core
