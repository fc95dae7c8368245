#include "coll/ml/algorithms/doubling_allreduce.h"

#include <bit>

#include "coll/ml/run/operands.h"
#include "coll/ml/run/peers.h"

namespace tutti::core {
namespace {

// Sends `sent`, and combines `mine` with what the partner sends, the lower rank's on the left.
Task Exchange(Peers peers, int partner, Convertor sent, Operands mine) {
  const PooledBytes theirs = peers.fragment().Scratch(mine.bytes);
  Step step(peers.scheduler());
  peers.Send(step, partner, sent, Flow::kBothWays);
  peers.Receive(step, partner, {theirs.data(), mine.bytes});
  co_await step;
  std::array<const std::byte*, 2> operands = {mine.input, theirs.data()};
  if (partner < peers.rank()) std::swap(operands[0], operands[1]);
  co_await peers.fragment().Combine(operands, mine.output, mine.bytes);
}

// Seven ranks become four members: (0 1) (2 3) (4 5) 6. The odd one of a pair sits out.
int PairsAmong(int ranks) { return ranks - static_cast<int>(std::bit_floor(unsigned(ranks))); }

Task StepsFrom(Peers peers, Operands data, int distance, bool halves) {
  const int pairs = PairsAmong(peers.size());
  const int member = std::max(peers.rank() / 2, peers.rank() - pairs) ^ distance;
  const int partner = member + std::min(member, pairs);
  Operands mine = data;
  Operands theirs = data;
  if (halves) {
    const size_t unit = peers.fragment().descriptor().unit_bytes();
    mine.bytes = data.bytes / unit / 2 * unit;
    theirs = {data.input + mine.bytes, data.output + mine.bytes, data.bytes - mine.bytes};
    if (partner < peers.rank()) std::swap(mine, theirs);
  }
  co_await Exchange(peers, partner, {theirs.input, theirs.bytes}, mine);
  if (2 * distance < peers.size() - pairs)
    co_await StepsFrom(peers, {mine.output, mine.output, mine.bytes}, 2 * distance, halves);
  if (!halves) co_return;
  Step step(peers.scheduler());
  peers.Send(step, partner, {mine.output, mine.bytes}, Flow::kBothWays);
  peers.Receive(step, partner, {theirs.output, theirs.bytes});
  co_await step;
}

Task Allreduce(Peers peers, Operands data, bool halves) {
  if (peers.rank() >= 2 * PairsAmong(peers.size()))
    co_return co_await StepsFrom(peers, data, 1, halves);
  const int mate = peers.rank() ^ 1;
  Step step(peers.scheduler());
  if (mate < peers.rank()) {
    co_await Exchange(peers, mate, {data.input, data.bytes}, {});
    peers.Receive(step, mate, {data.output, data.bytes});
  } else {
    co_await Exchange(peers, mate, {}, data);
    co_await StepsFrom(peers, {data.output, data.output, data.bytes}, 1, halves);
    peers.Send(step, mate, {data.output, data.bytes}, Flow::kOneWay);
  }
  co_await step;
}

}  // namespace

Task RecursiveDoubling(Fragment& fragment) {
  return OnOperands(fragment,
                    [&](Operands data) { return Allreduce(Peers(fragment), data, false); });
}

Task HalvingDoubling(Fragment& fragment) {
  return OnOperands(fragment,
                    [&](Operands data) { return Allreduce(Peers(fragment), data, true); });
}

}  // namespace tutti::core
