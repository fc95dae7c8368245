#include "diagnostics/check/checker.h"

#include <array>
#include <vector>

#include "base/error.h"
#include "base/hash.h"
#include "diagnostics/wording.h"

namespace tutti::core {
namespace {

constexpr uint64_t kCheckSalt = HashText("check");
constexpr size_t kMaxVerdict = 1024;

template <class T>
Buffer EachOf(const T* items) {
  return {items, sizeof(T), &Datatype::Of(Element::kByte)};
}

}  // namespace

Checker::Checker(Engine& engine) : engine_(engine) { engine_.collectives().SetInspector(this); }

Checker::~Checker() { engine_.collectives().SetInspector(nullptr); }

Task Checker::Inspect(Descriptor& checked) {
  return checked.context().internal ? Task() : Check(checked);
}

Task Checker::Check(Descriptor& checked) {
  const Team& team = checked.team();
  const LocalRef<CollectiveContext> context = engine_.collectives().NewCollectiveContext(
      team.world_ranks(), HashCombine(checked.context().id() ^ kCheckSalt, checked.sequence()));
  context->internal = true;
  context->SetName("the check of " + TitleOf(checked));

  Statement mine = StatementOf(checked.call(), team.rank());
  const Traffic traffic = TrafficOf(checked.call(), team.rank(), team.size());
  Balances balances = BalancesOf(mine, traffic, team.rank(), team.size());
  const Call sum{.collective = Collective::kAllreduce,
                 .in_place = true,
                 .receive = {balances.data(), balances.size(), &Datatype::Of(Element::kUint64)},
                 .operation = &Operation::Of(Operator::kSum)};
  co_await Run(checked, *context, sum);
  if (balances == Balances{} || !checked.status().ok()) co_return;
  if (balances[0] == 0) co_await FindDispute(checked, *context, traffic, mine.mismatch);
  co_await Explain(checked, *context, mine);
}

// All ranks have called the same v form.
Task Checker::FindDispute(Descriptor& checked, CollectiveContext& context, const Traffic& traffic,
                          Mismatch& mismatch) {
  std::vector<Signature> coming(traffic.sent.size());
  const Call exchange{.collective = Collective::kAlltoall,
                      .send = EachOf(traffic.sent.data()),
                      .receive = EachOf(coming.data())};
  co_await Run(checked, context, exchange);
  for (int peer = 0; peer < std::ssize(coming) && mismatch.sender < 0; ++peer) {
    const Signature& expected = traffic.expected[peer];
    if (!coming[peer].Matches(expected)) mismatch = {peer, coming[peer], expected};
  }
}

Task Checker::Explain(Descriptor& checked, CollectiveContext& context, const Statement& mine) {
  const bool judges = context.team().rank() == 0;
  std::vector<Statement> all(judges ? context.team().size() : 0);
  const Call gather{.collective = Collective::kGather,
                    .send = EachOf(&mine),
                    .receive = judges ? EachOf(all.data()) : Buffer{}};
  co_await Run(checked, context, gather);

  std::array<char, kMaxVerdict> verdict{};
  if (judges) FindMismatch(all).copy(verdict.data(), verdict.size());
  const Call announce{.collective = Collective::kBcast, .receive = EachOf(&verdict)};
  co_await Run(checked, context, announce);
  verdict.back() = '\0';
  if (verdict.front() == '\0') co_return;
  checked.RecordError(Error(Fault::kMismatch, TitleOf(checked) + ": " + verdict.data()));
}

Task Checker::Run(Descriptor& checked, CollectiveContext& context, Call call) {
  call.name = "argument check";
  const absl::StatusOr<Request*> request = engine_.collectives().Start(context, call);
  checked.RecordError(request.status());
  if (request.ok()) co_await checked.Await(**request);
}

}  // namespace tutti::core
