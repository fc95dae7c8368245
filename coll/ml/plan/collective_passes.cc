#include "coll/ml/plan/collective_passes.h"

#include "coll/ml/plan/network_rounds.h"

namespace tutti::core {
namespace {

using enum Collective;

// Among this host's members, or -1.
int RootMember(const PiecePlanner& planner) {
  const Interval host = planner.grid().positions();
  const int position = planner.map().position_of[planner.key().root];
  return host.Contains(position) ? position - host.first : -1;
}

// Nobody, on a host without the root.
Distribution AtRoot(const PiecePlanner& planner, size_t bytes) {
  const int root = RootMember(planner);
  return root < 0 ? Distribution() : planner.grid().Only(root, bytes);
}

// Each member has its own block.
Distribution ByBlocks(const PiecePlanner& planner) {
  return planner.grid().each.By(planner.blocks().From(planner.grid().positions().first));
}

size_t BytesOfAllBlocks(const PiecePlanner& planner) {
  return planner.blocks().At(planner.map().rank_at.size());
}

size_t SlicesOf(size_t bytes, size_t least_bytes, size_t most) {
  return std::clamp<size_t>((bytes + least_bytes - 1) / least_bytes, 1, most);
}

// Each row reduces its inputs by slices, and the columns then hold the operands of each slice. One
// more slice saves the row's reducers some reading, and costs their readers more posts.
Distribution ReduceInRows(PiecePlanner& planner, size_t bytes, size_t least_slice_bytes) {
  const HostGrid& grid = planner.grid();
  const size_t slices = SlicesOf(bytes, least_slice_bytes, grid.width());
  const Distribution in_row = grid.row_slices.Even(bytes, slices, planner.grain());
  planner.Start(grid.own_row.Whole(bytes));
  planner.PassTo(in_row);
  planner.Regard(grid.columns.Even(bytes, slices, planner.grain()));
  return in_row;
}

void ReduceOnAllRanks(PiecePlanner& planner, size_t bytes) {
  const HostGrid& grid = planner.grid();
  planner.PassTo(
      grid.each.Even(bytes, SlicesOf(bytes, kCacheLine, grid.members().size()), planner.grain()));
}

// Few lanes on a host of many rows would each read more than the whole piece.
void RelieveLanes(PiecePlanner& planner, size_t bytes) {
  const HostGrid& grid = planner.grid();
  const size_t lanes = static_cast<size_t>(planner.network().groups) * planner.network().slices;
  if (grid.hosts() > 1 && grid.rows().size() > lanes && bytes > kPassBytes)
    ReduceOnAllRanks(planner, bytes);
}

void PlanBcast(PiecePlanner& planner) {
  const HostGrid& grid = planner.grid();
  const size_t bytes = planner.key().bytes;
  const int root = RootMember(planner);
  planner.Start(AtRoot(planner, bytes));
  NetworkRounds rounds(planner, bytes);
  rounds.Plan(Hosts::kTree, planner.network().splits ? Hosts::kAll : Hosts::kNone);
  std::array<Share, 2> others;
  planner.End(root < 0 ? grid.everyone.Whole(bytes) : grid.AllBut(root, bytes, others),
              /*gets_all=*/true);
}

// Every rank of a column reduces its whole slice, so each row ends with a result of its own.
void PlanAllreduceInColumns(PiecePlanner& planner, size_t bytes) {
  const HostGrid& grid = planner.grid();
  const Distribution in_row = ReduceInRows(planner, bytes, kCacheLine);
  const Distribution in_column = grid.own_column.By(in_row.offsets);
  planner.Regard(in_column);
  planner.PassTo(in_column);
  planner.Regard(in_row);
  planner.End(grid.own_row.Whole(bytes), /*gets_all=*/true);
}

void PlanReduce(PiecePlanner& planner) {
  const HostGrid& grid = planner.grid();
  const size_t members = grid.members().size();
  const size_t bytes = planner.key().bytes;
  const bool to_all = planner.collective() != kReduce;
  const bool by_rows = grid.WantsRows(bytes);
  // Whether the other rows' operands take longer to read than a pass in which each rank has a part.
  const bool shares_work = by_rows ? (grid.rows().size() - 1) * bytes >
                                         kPassBytes + members * kPostBytes / (to_all ? 1 : 4)
                                   : !grid.ReadsDirectly(bytes);
  if (by_rows && to_all && !shares_work && grid.hosts() == 1)
    return PlanAllreduceInColumns(planner, bytes);
  if (by_rows) {
    ReduceInRows(planner, bytes, 2 * kPostBytes);
    RelieveLanes(planner, bytes);
  } else {
    planner.Start(grid.everyone.Whole(bytes));
  }
  NetworkRounds rounds(planner, bytes);
  rounds.Plan(planner.network().splits ? Hosts::kAll : Hosts::kNone,
              to_all ? Hosts::kAll : Hosts::kTree);
  if (shares_work && grid.hosts() == 1) ReduceOnAllRanks(planner, bytes);
  planner.End(to_all ? grid.everyone.Whole(bytes) : AtRoot(planner, bytes), /*gets_all=*/true);
}

void PlanReduceScatter(PiecePlanner& planner) {
  const HostGrid& grid = planner.grid();
  const size_t bytes = BytesOfAllBlocks(planner);
  if (grid.WantsRows(bytes / grid.members().size())) {
    ReduceInRows(planner, bytes, kPostBytes);
    RelieveLanes(planner, bytes);
  } else {
    planner.Start(grid.everyone.Whole(bytes));
  }
  NetworkRounds rounds(planner, planner.blocks());
  rounds.Plan(Hosts::kAll, Hosts::kNone);
  planner.End(ByBlocks(planner), /*gets_all=*/false);
}

void PlanGather(PiecePlanner& planner) {
  const HostGrid& grid = planner.grid();
  const size_t members = grid.members().size();
  const size_t bytes = BytesOfAllBlocks(planner);
  const bool to_all = planner.collective() != kGather;
  const Distribution blocks = ByBlocks(planner);
  planner.Start(blocks);
  // A row's leader saves every reader the finding of the row's posts, but must read them first.
  if (grid.WantsRows(0) && blocks.offsets.Of({0, members}).size() < members * kPostBytes)
    planner.PassTo(grid.row_leaders.By(blocks.offsets));
  NetworkRounds rounds(planner, planner.blocks());
  rounds.Plan(Hosts::kNone, to_all ? Hosts::kAll : Hosts::kTree);
  planner.End(to_all ? grid.everyone.Whole(bytes) : AtRoot(planner, bytes), /*gets_all=*/true);
}

void PlanScatter(PiecePlanner& planner) {
  planner.Start(AtRoot(planner, BytesOfAllBlocks(planner)));
  NetworkRounds rounds(planner, planner.blocks());
  rounds.Plan(Hosts::kTree, Hosts::kNone);
  Distribution blocks = ByBlocks(planner);
  if (planner.key().in_place) blocks.mine = {};
  planner.End(blocks, /*gets_all=*/false);
}

}  // namespace

void PlanPasses(PiecePlanner& planner) {
  switch (planner.collective()) {
    case kBcast:
      return PlanBcast(planner);
    case kReduceScatterBlock:
    case kReduceScatter:
      return PlanReduceScatter(planner);
    case kGather:
    case kAllgather:
    case kAllgatherv:
      return PlanGather(planner);
    case kScatter:
      return PlanScatter(planner);
    case kAlltoall:
      return PlanAlltoall(planner);
    default:
      return PlanReduce(planner);
  }
}

}  // namespace tutti::core
