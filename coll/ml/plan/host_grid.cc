#include "coll/ml/plan/host_grid.h"

#include <algorithm>

namespace tutti::core {
namespace {

// More operands than this would not stay in the first-level cache's ways, or its prefetch streams.
constexpr int kMaxRowSize = 16;
constexpr int kUsualRowSize = 8;

void AppendEvenRows(Interval run, std::vector<Interval>& rows) {
  const int count =
      run.size() <= kMaxRowSize ? 1 : (run.size() + kUsualRowSize - 1) / kUsualRowSize;
  for (int row = 0; row < count; ++row)
    rows.push_back(
        {run.first + row * run.size() / count, run.first + (row + 1) * run.size() / count});
}

// By cache, unless one has so few of the ranks that most would be in no column.
std::vector<Interval> RowsOf(std::span<const int32_t> caches) {
  const auto size = static_cast<int>(caches.size());
  std::vector<Interval> rows;
  for (int first = 0, end = 1; end <= size; ++end) {
    if (end < size && caches[end] == caches[first]) continue;
    AppendEvenRows({first, end}, rows);
    first = end;
  }
  const auto [shortest, longest] = std::ranges::minmax(rows, {}, &Interval::size);
  if (2 * shortest.size() >= longest.size()) return rows;
  rows.clear();
  AppendEvenRows({0, size}, rows);
  return rows;
}

Extent Units(size_t first, size_t end) { return {first, end}; }

}  // namespace

HostGrid::HostGrid(const RankMap& map, const Layout& layout, Hierarchy hierarchy,
                   const Board* board)
    : map_(map),
      host_(map.HostAt(map.position)),
      positions_(PositionsOf(host_)),
      member_(map.position - positions_.first) {
  std::vector<int32_t> caches;
  for (int position = positions_.first; position < positions_.end; ++position) {
    const int rank = map.world_rank_at[position];
    members_.push_back(board != nullptr ? board->PeerOf(rank) : Board::Peer{rank});
    caches.push_back(layout.PlaceOf(rank).cache);
  }
  rows_ = RowsOf(hierarchy == Hierarchy::kAll ? caches : std::vector<int32_t>(caches.size()));
  while (!rows_[row_].Contains(member_)) ++row_;
  const auto differ = [&](Interval run) {
    return std::count(caches.begin() + run.first, caches.begin() + run.end, caches[run.first]) !=
           run.size();
  };
  Divide(differ({0, positions_.size()}), differ(rows_[row_]));
}

void HostGrid::Divide(bool spans_caches, bool rows_span_caches) {
  const Interval row = rows_[row_];
  const size_t width = std::ranges::min(rows_, {}, &Interval::size).size();
  const size_t place = member_ - row.first;
  const Extent own_slice = place < width ? Units(place, place + 1) : Extent();
  turn_ = (place * rows_.size() + row_) % members_.size();

  everyone = {{{{0, 1}, members_}}, {0, 1}, members_.size() == 1, spans_caches};
  own_row = {{{{0, 1}, Members(row)}}, {0, 1}, row.size() == 1, rows_span_caches};
  each = {{}, Units(member_, member_ + 1), true, spans_caches};
  for (size_t m = 0; m < members_.size(); ++m) {
    each.shares.push_back({{m, m + 1}, members().subspan(m, 1)});
    alone_.push_back({{0, 1}, members().subspan(m, 1)});
  }
  row_leaders = {{}, place == 0 ? Units(row.first, row.end) : Extent(), true, rows_span_caches};
  for (const Interval& run : rows_)
    row_leaders.shares.push_back({Units(run.first, run.end), Members(run).first(1)});

  row_slices = {{}, own_slice, true, rows_span_caches};
  columns = {{}, own_slice, rows_.size() == 1, spans_caches};
  own_column = columns;
  by_column_.reserve(width * rows_.size());
  for (size_t c = 0; c < width; ++c) {
    for (const Interval& run : rows_) by_column_.push_back(Members(run)[c]);
    row_slices.shares.push_back({{c, c + 1}, Members(row).subspan(c, 1)});
    columns.shares.push_back({{c, c + 1}, std::span(by_column_).last(rows_.size())});
    if (c == place) own_column.shares.push_back(columns.shares.back());
  }
}

}  // namespace tutti::core
