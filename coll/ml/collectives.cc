#include "coll/ml/collectives.h"

#include <algorithm>

namespace tutti::core {

void Collectives::SetTuning(std::vector<Rule> rules) {
  tuning_ = std::move(rules);
  for (const CollectiveContext& context : contexts_) context.team().ForgetChoices();
}

LocalRef<CollectiveContext> Collectives::NewCollectiveContext(const CompactList& world_ranks,
                                                              uint64_t context_id) {
  Team* team = teams_.Find(world_ranks.Hash(),
                           [&](const Team& known) { return known.world_ranks() == world_ranks; });
  if (team == nullptr) team = new Team(layout_, world_ranks, messenger_, teams_);
  return Register(*team, context_id);
}

LocalRef<CollectiveContext> Collectives::DeriveCollectiveContext(CollectiveContext& parent,
                                                                 const char* call_name) {
  LocalRef<CollectiveContext> context = Register(parent.team(), parent.DeriveContextId(call_name));
  context->InheritName(parent);
  context->neighbors = parent.neighbors;
  return context;
}

LocalRef<CollectiveContext> Collectives::Register(Team& team, uint64_t context_id) {
  LocalRef<CollectiveContext> context(new CollectiveContext(LocalRef<Team>(&team), context_id));
  contexts_.PushBack(*context);
  return context;
}

CollectiveContext& Collectives::EdgesOf(CollectiveContext& context) {
  if (context.edges.get() == nullptr) {
    context.edges = Register(context.team(), HashCombine(context.id(), HashText("edges")));
    context.edges->SetName(context.Name());
  }
  if (context.edges->neighbors != context.neighbors) context.edges->neighbors = context.neighbors;
  return *context.edges;
}

// Its starts form a context of their own, so they may come in any order among other calls.
absl::StatusOr<Request*> Collectives::Plan(CollectiveContext& context, const Call& call) {
  if (absl::Status refusal = Admit(context, call); !refusal.ok()) return refusal;
  return &Describe(*DeriveCollectiveContext(ContextFor(context, call), call.name), call,
                   CallForm::kPersistent);
}

[[gnu::hot, gnu::flatten]] absl::Status Collectives::AwaitAndRetire(Descriptor& descriptor) {
  descriptor.scheduler().WaitUntil([&] { return !descriptor.pending(); });
  absl::Status status = descriptor.status();
  descriptor.Retire();
  return status;
}

}  // namespace tutti::core
