#include "coll/ml/algorithms/circulant.h"

#include <array>

namespace tutti::core {
namespace {

// `count` shares from `first` on: two parts, of which the second is empty unless they wrap round.
std::array<Operands, 2> Shares(const Level& level, const Operands& data, int first, int count) {
  const size_t unit = level.fragment().descriptor().unit_bytes();
  const auto start = [&](int share) { return data.bytes / unit * share / level.size() * unit; };
  const int end = std::min(first + count, level.size());
  return {data.Part(start(first), start(end) - start(first)),
          data.Part(0, start(first + count - end))};
}

void SendShares(const Level& level, Step& step, int member, const std::array<Operands, 2>& shares,
                Flow flow) {
  for (const Operands& part : shares) {
    if (part.bytes != 0) level.Send(step, member, {part.input, part.bytes}, flow);
  }
}

void ReceiveShares(const Level& level, Step& step, int member,
                   const std::array<Operands, 2>& shares) {
  for (const Operands& part : shares) {
    if (part.bytes != 0) level.Receive(step, member, {part.output, part.bytes});
  }
}

enum class Then : bool { kStop, kSpreadResults };

// This member is responsible for `held` shares. It ends with its own finished.
Task Halve(Level level, Operands data, int held, Then then) {
  const int kept = (held + 1) / 2;
  const int ahead = (level.rank() + kept) % level.size();
  const int behind = (level.rank() + level.size() - kept) % level.size();
  Step step(level.scheduler());
  SendShares(level, step, ahead, Shares(level, data, ahead, held - kept), Flow::kBothWays);
  for (const Operands& part : Shares(level, data, level.rank(), held - kept)) {
    if (part.bytes != 0) level.ReceiveAndCombine(step, behind, part);
  }
  if (held % 2 != 0 && data.input != data.output) {  // One kept share gets nothing in this step.
    const Operands odd = Shares(level, data, (level.rank() + kept - 1) % level.size(), 1)[0];
    step.Include(level.fragment().Copy({odd.input, odd.bytes}, {odd.output, odd.bytes}));
  }
  co_await step;
  data = data.Result();
  if (kept > 1) co_await Halve(level, data, kept, then);
  if (then == Then::kStop) co_return;
  SendShares(level, step, behind, Shares(level, data, level.rank(), held - kept), Flow::kResults);
  ReceiveShares(level, step, ahead, Shares(level, data, ahead, held - kept));
  co_await step;
}

}  // namespace

Task CirculantAllreduce(Level level, Operands data) {
  return Halve(level, data, level.size(), Then::kSpreadResults);
}

Task CirculantReduce(Level level, Operands data) {
  co_await Halve(level, data, level.size(), Then::kStop);
  Step step(level.scheduler());
  if (level.rank() != level.root()) {
    SendShares(level, step, level.root(), Shares(level, data.Result(), level.rank(), 1),
               Flow::kResults);
  } else {
    for (int member = 0; member < level.size(); ++member) {
      if (member != level.rank())
        ReceiveShares(level, step, member, Shares(level, data, member, 1));
    }
  }
  co_await step;
}

}  // namespace tutti::core
