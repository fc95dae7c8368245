#include "comm/creation.h"

#include <algorithm>
#include <vector>

#include "comm/engine.h"

namespace tutti::core {
CompactList MembersOf(int color, std::span<const SplitWish> wishes, const Team& parent) {
  std::vector<int> members;
  for (int rank = 0; rank < parent.size(); ++rank) {
    if (wishes[rank].color == color) members.push_back(rank);
  }
  std::ranges::stable_sort(members, {}, [&](int rank) { return wishes[rank].key; });
  for (int& member : members) member = parent.world_ranks()[member];
  return CompactList(members);
}

Creation::Creation(Engine& engine)
    : ScheduledRequest(RequestKind::kCommunicator, engine.scheduler()), engine_(engine) {}

void Creation::StartDuplicate(CollectiveContext& parent, std::unique_ptr<Communicator>& child) {
  Open(Persistence::kOnce);
  Start();
  FinishAfter(Duplicate(parent, child));
}

void Creation::StartSplit(CollectiveContext& parent, int color, int key,
                          std::unique_ptr<Communicator>& child) {
  Open(Persistence::kOnce);
  Start();
  FinishAfter(Split(LocalRef<CollectiveContext>(&parent), color, key, child));
}

// The child shares its parent's team and derives its context, so the schedule has a single step.
Task Creation::Duplicate(CollectiveContext& parent, std::unique_ptr<Communicator>& child) {
  child = std::make_unique<Communicator>(
      engine_, engine_.collectives().DeriveCollectiveContext(parent, "idup"));
  RecordError(engine_.messenger().failure());
  co_return;
}

// Both uses of the parent come before the first wait, so they keep their place among its calls.
Task Creation::Split(LocalRef<CollectiveContext> parent, int color, int key,
                     std::unique_ptr<Communicator>& child) {
  const Team& team = parent->team();
  const uint64_t context_id = HashCombine(parent->DeriveContextId("split"), color);
  std::vector<SplitWish> wishes(team.size());
  wishes[team.rank()] = {color, key};
  const Call allgather{.collective = Collective::kAllgather,
                       .in_place = true,
                       .receive = {wishes.data(), 2, &Datatype::Of(Element::kInt32)},
                       .name = "split"};
  const absl::StatusOr<Request*> exchange = engine_.collectives().Start(*parent, allgather);
  RecordError(exchange.status());
  if (exchange.ok()) co_await Await(**exchange);
  scheduler().blocks().Trim();  // The exchange took scratch memory for every rank.
  if (!status().ok() || color == kNoColor) co_return;
  child = engine_.Adopt(MembersOf(color, wishes, team), context_id);
  child->context().InheritName(*parent);
}

void Creation::Recycle() { engine_.creations().Return(*this); }

}  // namespace tutti::core
