#include "coll/ml/collectives.h"

#include <algorithm>

#include "coll/ml/validation.h"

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

absl::Status Collectives::Admit(const Stream& stream, const Call& call) const {
  if (descriptors_.in_use() >= kMostRequests) [[unlikely]] {
    return TooManyRequests(call.name);
  }
  return Validate(call, stream.team().rank(), stream.team().size());
}

Descriptor& Collectives::Describe(Stream& stream, const Call& call, Persistence persistence) {
  Descriptor& descriptor = descriptors_.Take(*this);
  descriptor.Prepare(stream, call, persistence);
  return descriptor;
}

absl::StatusOr<Request*> Collectives::Start(Stream& stream, const Call& call) {
  if (absl::Status refusal = Admit(stream, call); !refusal.ok()) return refusal;
  Descriptor& descriptor = Describe(stream, call, Persistence::kOnce);
  descriptor.Start();
  return &descriptor;
}

// Its starts form a stream of their own, so they may come in any order among other calls.
absl::StatusOr<Request*> Collectives::Plan(Stream& stream, const Call& call) {
  if (absl::Status refusal = Admit(stream, call); !refusal.ok()) return refusal;
  return &Describe(*DeriveStream(stream, call.name), call, Persistence::kPersistent);
}

absl::Status Collectives::Run(Stream& stream, const Call& call) {
  absl::Status status = Admit(stream, call);
  if (!status.ok()) return status;
  Descriptor& descriptor = Describe(stream, call, Persistence::kOnce);
  descriptor.Start();
  messenger_.scheduler().WaitUntil([&] { return !descriptor.pending(); });
  if (!descriptor.status().ok()) status = descriptor.status();
  descriptor.Retire();
  return status;
}

}  // namespace tutti::core
