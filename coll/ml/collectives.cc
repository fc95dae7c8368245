#include "coll/ml/collectives.h"

#include <algorithm>

namespace tutti::core {

void Collectives::SetTuning(std::vector<Rule> rules) {
  tuning_ = std::move(rules);
  for (Team& team : teams_) team.ForgetChoices();
}

LocalRef<Stream> Collectives::NewStream(std::span<const int> world_ranks, uint64_t context) {
  for (Team& team : teams_) {
    if (std::ranges::equal(team.world_ranks(), world_ranks)) return Register(team, context);
  }
  Team& team = *new Team(layout_, world_ranks, messenger_.rank());
  teams_.PushBack(team);
  return Register(team, context);
}

LocalRef<Stream> Collectives::DeriveStream(Stream& parent, const char* call_name) {
  LocalRef<Stream> stream = Register(parent.team(), parent.DeriveContext(call_name));
  stream->InheritName(parent);
  return stream;
}

LocalRef<Stream> Collectives::Register(Team& team, uint64_t context) {
  LocalRef<Stream> stream(new Stream(LocalRef<Team>(&team), context));
  streams_.PushBack(*stream);
  return stream;
}

// Its starts form a stream of their own, so they may come in any order among other calls.
absl::StatusOr<Request*> Collectives::Plan(Stream& stream, const Call& call) {
  if (absl::Status refusal = Admit(stream, call); !refusal.ok()) return refusal;
  return &Describe(*DeriveStream(stream, call.name), call, CallForm::kPersistent);
}

[[gnu::hot, gnu::flatten]] absl::Status Collectives::AwaitAndRetire(Descriptor& descriptor) {
  descriptor.scheduler().WaitUntil([&] { return !descriptor.pending(); });
  absl::Status status = descriptor.status();
  descriptor.Retire();
  return status;
}

}  // namespace tutti::core
