#include "comm/diagnostics/checker.h"

#include <array>
#include <vector>

#include "base/error.h"
#include "base/hash.h"
#include "comm/diagnostics/wording.h"

namespace tutti::core {
namespace {

constexpr uint64_t kCheckSalt = HashText("check");
constexpr size_t kLongestVerdict = 1024;

template <class T>
Buffer EachOf(const T* items) {
  return {items, sizeof(T), &Datatype::Of(Element::kByte)};
}

}  // namespace

Checker::Checker(Engine& engine) : engine_(engine) { engine_.collectives().SetInspector(this); }

Checker::~Checker() { engine_.collectives().SetInspector(nullptr); }

Task Checker::Inspect(Descriptor& checked) { return Started(checked) ? Task() : Check(checked); }

Task Checker::Check(Descriptor& checked) {
  const Team& team = checked.team();
  const LocalRef<Stream> stream = engine_.collectives().NewStream(
      team.world_ranks(), HashCombine(checked.stream().context() ^ kCheckSalt, checked.sequence()));
  stream->SetName("the check of " + TitleOf(checked));

  Statement mine = StatementOf(checked.call(), team.rank());
  const Traffic traffic = TrafficOf(checked.call(), team.rank(), team.size());
  Balances balances = BalancesOf(mine, traffic, team.rank(), team.size());
  const Call sum{.collective = Collective::kAllreduce,
                 .in_place = true,
                 .receive = {balances.data(), balances.size(), &Datatype::Of(Element::kUint64)},
                 .operation = &Operation::Of(Operator::kSum)};
  co_await Run(checked, *stream, sum);
  if (balances == Balances{} || !checked.status().ok()) co_return;
  if (balances[0] == 0) co_await FindDispute(checked, *stream, traffic, mine.dispute);
  co_await Explain(checked, *stream, mine);
}

// All ranks have called the same v form.
Task Checker::FindDispute(Descriptor& checked, Stream& stream, const Traffic& traffic,
                          Dispute& dispute) {
  std::vector<Signature> coming(traffic.sent.size());
  const Call exchange{.collective = Collective::kAlltoall,
                      .send = EachOf(traffic.sent.data()),
                      .receive = EachOf(coming.data())};
  co_await Run(checked, stream, exchange);
  for (int peer = 0; peer < std::ssize(coming) && dispute.sender < 0; ++peer) {
    const Signature& expected = traffic.expected[peer];
    if (!coming[peer].Matches(expected)) dispute = {peer, coming[peer], expected};
  }
}

Task Checker::Explain(Descriptor& checked, Stream& stream, const Statement& mine) {
  const bool judges = stream.team().rank() == 0;
  std::vector<Statement> all(judges ? stream.team().size() : 0);
  const Call gather{.collective = Collective::kGather,
                    .send = EachOf(&mine),
                    .receive = judges ? EachOf(all.data()) : Buffer{}};
  co_await Run(checked, stream, gather);

  std::array<char, kLongestVerdict> verdict{};
  if (judges) FindMismatch(all).copy(verdict.data(), verdict.size());
  const Call announce{.collective = Collective::kBcast, .receive = EachOf(&verdict)};
  co_await Run(checked, stream, announce);
  verdict.back() = '\0';
  if (verdict.front() == '\0') co_return;
  checked.RecordError(Error(Fault::kMismatch, TitleOf(checked) + ": " + verdict.data()));
}

Task Checker::Run(Descriptor& checked, Stream& stream, Call call) {
  call.name = kCallName;
  const absl::StatusOr<Request*> request = engine_.collectives().Start(stream, call);
  checked.RecordError(request.status());
  if (request.ok()) co_await checked.Await(**request);
}

}  // namespace tutti::core
