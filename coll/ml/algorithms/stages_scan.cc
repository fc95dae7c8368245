#include "absl/container/inlined_vector.h"
#include "coll/ml/algorithms/stages.h"
#include "coll/ml/run/operands.h"

namespace tutti::core {
namespace {

constexpr size_t kUsualTerms = 24;
using Terms = absl::InlinedVector<const std::byte*, kUsualTerms>;

// This rank's `data` goes to the readers, if there are any.
Pass& PassTo(HostStage& stage, const std::byte* data, size_t bytes,
             std::span<const Board::Peer> readers, bool distant) {
  const Share share = {{0, 1}, readers};
  Pass& pass = stage.NextPass();
  stage.Hold(data);
  pass.Offer({0, bytes}, {{&share, 1}, {0, bytes}, {}, false, distant});
  return pass;
}

// From one member to the readers, which may include it. Awaiting it gives them the data.
auto Forward(HostStage& stage, int writer, const std::byte* data, size_t bytes, Interval readers) {
  const HostGrid& grid = stage.grid();
  Pass& pass =
      PassTo(stage, data, bytes, grid.Members(writer == grid.member() ? readers : Interval()),
             grid.everyone.distant);
  if (readers.Contains(grid.member()))
    pass.Expect(grid.members()[writer], {0, bytes}, {0, bytes}, 0);
  return stage.Collect(pass);
}

void PrependCollected(const HostStage& stage, Terms& terms) {
  terms.insert(terms.begin(), stage.collected().begin(), stage.collected().end());
}

// `sum` = the terms, and then `last` unless that is null.
Task Sum(HostStage& stage, Terms terms, const std::byte* last, size_t bytes,
         const std::byte*& sum) {
  if (last != nullptr) terms.push_back(last);
  std::byte* place = terms.size() > 1 ? stage.Scratch(bytes) : nullptr;
  sum = place != nullptr ? place : terms.front();
  if (place != nullptr) co_await stage.fragment().Combine(terms, place, bytes);
}

int GatewayOf(const HostStage& stage, int64_t host) {
  const auto at = static_cast<int>(host);
  return stage.fragment().descriptor().map().world_rank_at[stage.grid().StartOf(at) +
                                                           stage.grid().GatewayOf(at)];
}

void Send(HostStage& stage, Step& step, int64_t host, const std::byte* data, size_t bytes) {
  stage.fragment().Send(step, GatewayOf(stage, host), {data, bytes}, Flow::kBothWays);
}

const std::byte* Receive(HostStage& stage, Step& step, int64_t host, size_t bytes) {
  std::byte* place = stage.Scratch(bytes);
  stage.fragment().Receive(step, GatewayOf(stage, host), {place, bytes});
  return place;
}

// These two run on the hosts' gateways, and list terms that come to what the earlier hosts have.

// In each round a host passes on all that it knows to the next few at a distance, which then grows.
Task PrefixByMultiplying(HostStage& stage, const std::byte* total, size_t bytes, Terms& earlier) {
  const int radix = stage.fragment().descriptor().network().radix;
  const int host = stage.grid().host();
  const int hosts = stage.grid().hosts();
  Step step(stage.scheduler());
  for (int64_t distance = 1; distance < hosts; distance *= radix) {
    const std::byte* sum = nullptr;
    if (host + distance < hosts) co_await Sum(stage, earlier, total, bytes, sum);
    for (int i = 1; i < radix && host + i * distance < hosts; ++i)
      Send(stage, step, host + i * distance, sum, bytes);
    for (int i = 1; i < radix && host >= i * distance; ++i)
      earlier.insert(earlier.begin(), Receive(stage, step, host - i * distance, bytes));
    co_await step;
  }
}

// A binary tree in which the middle host of a run stands for it. Runs' totals go up, and what comes
// before a run goes down, so no link carries more than 3 n.
Task PrefixByTree(HostStage& stage, const std::byte* total, size_t bytes, Terms& earlier) {
  const int host = stage.grid().host();
  const auto middle = [](Interval run) { return run.first + run.size() / 2; };
  Interval run = {0, stage.grid().hosts()};
  int parent = 0;
  while (middle(run) != host) {
    parent = middle(run);
    run = host < parent ? Interval{run.first, parent} : Interval{parent + 1, run.end};
  }
  const Interval left = {run.first, host};
  const Interval right = {host + 1, run.end};
  const bool is_last = run.end == stage.grid().hosts();
  Step step(stage.scheduler());
  if (left.size() != 0) earlier.push_back(Receive(stage, step, middle(left), bytes));
  Terms all = earlier;
  all.push_back(total);
  if (right.size() != 0 && !is_last) all.push_back(Receive(stage, step, middle(right), bytes));
  co_await step;
  const std::byte* sum = nullptr;
  if (!is_last) co_await Sum(stage, all, nullptr, bytes, sum);
  if (!is_last) Send(stage, step, parent, sum, bytes);
  if (run.first != 0) earlier.insert(earlier.begin(), Receive(stage, step, parent, bytes));
  co_await step;
  if (run.first != 0 && left.size() != 0) Send(stage, step, middle(left), earlier.front(), bytes);
  if (right.size() != 0) co_await Sum(stage, earlier, total, bytes, sum);
  if (right.size() != 0) Send(stage, step, middle(right), sum, bytes);
  co_await step;
}

// A rank's result is what the earlier hosts have, the earlier rows, and the earlier ranks of its
// row.
Task ScanOperands(HostStage& stage, Operands data, bool inclusive) {
  const HostGrid& grid = stage.grid();
  const int me = grid.member();
  const int last = grid.positions().size() - 1;
  const Interval row = grid.rows()[grid.row()];
  const Extent all = {0, data.bytes};
  Terms terms;

  Pass& in_row =
      PassTo(stage, data.input, data.bytes, grid.Members({me + 1, row.end}), grid.own_row.distant);
  for (const Board::Peer& peer : grid.Members({row.first, me})) in_row.Expect(peer, all, all, 0);
  in_row.Assemble(all);
  co_await stage.Collect(in_row);
  PrependCollected(stage, terms);

  const std::byte* sum = nullptr;
  const std::span later = me + 1 == row.end ? grid.members().subspan(row.end) : grid.Members({});
  if (!later.empty()) co_await Sum(stage, terms, data.input, data.bytes, sum);
  Pass& across = PassTo(stage, sum, data.bytes, later, grid.everyone.distant);
  for (const Interval& earlier : grid.rows().first(grid.row()))
    across.Expect(grid.members()[earlier.end - 1], all, all, 0);
  across.Assemble(all);
  co_await stage.Collect(across);
  PrependCollected(stage, terms);

  if (grid.hosts() > 1) {
    const int gateway = grid.GatewayOf(grid.host());
    if (me == last) co_await Sum(stage, terms, data.input, data.bytes, sum);
    co_await Forward(stage, last, sum, data.bytes, {gateway, gateway + 1});
    Terms earlier;
    if (me == gateway) {
      stage.fragment().EnterLevel(Scope::kNetwork);
      const auto prefix =
          stage.fragment().descriptor().network().splits ? PrefixByTree : PrefixByMultiplying;
      co_await prefix(stage, stage.collected().front(), data.bytes, earlier);
    }
    if (last == 0) {
      terms = std::move(earlier);
    } else if (grid.host() != 0) {
      if (me == gateway) co_await Sum(stage, earlier, nullptr, data.bytes, sum);
      co_await Forward(stage, gateway, sum, data.bytes, {0, last + 1});
      PrependCollected(stage, terms);
    }
  }
  if (inclusive) terms.push_back(data.input);
  if (terms.size() > 1) co_await stage.fragment().Combine(terms, data.output, data.bytes);
  if (terms.size() == 1 && terms[0] != data.output) CopyBytes(data.output, terms[0], data.bytes);
}

}  // namespace

Task ScanInStages(Fragment& fragment) {
  HostStage& stage = fragment.stage();
  const Call& call = fragment.descriptor().call();
  const bool inclusive = call.collective == Collective::kScan;
  co_await stage.Enter(2 * Board::RoomFor(fragment.piece().bytes), fragment.piece().bytes);
  const auto scan = [&stage, inclusive](const Operands& data) {
    return ScanOperands(stage, data, inclusive);
  };
  co_await OnOperands(fragment, scan);
  co_await stage.sends();
}

}  // namespace tutti::core
