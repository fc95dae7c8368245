#include "comm/communicator.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "comm/engine.h"

namespace tutti::core {

Communicator::Communicator(Engine& engine, LocalRef<CollectiveContext> context)
    : engine_(engine), collectives_(engine.collectives()), context_(std::move(context)) {}

Request& Communicator::Duplicate(std::unique_ptr<Communicator>& child) {
  Creation& creation = engine_.creations().Take(engine_);
  creation.StartDuplicate(*context_, child);
  return creation;
}

absl::StatusOr<Request*> Communicator::Split(int color, int key,
                                             std::unique_ptr<Communicator>& child) {
  if (color < 0 && color != kNoColor) {
    return Error(Fault::kArgument, absl::StrCat("split: color ", color, " is negative"));
  }
  Creation& creation = engine_.creations().Take(engine_);
  creation.StartSplit(*context_, color, key, child);
  return &creation;
}

absl::StatusOr<Request*> Communicator::Send(const Buffer& buffer, int destination, int tag,
                                            Persistence persistence) {
  return engine_.point_to_point().Send(*context_, {buffer, destination, tag}, persistence);
}

absl::StatusOr<Request*> Communicator::Receive(const Buffer& buffer, int source, int tag,
                                               Persistence persistence) {
  return engine_.point_to_point().Receive(*context_, {buffer, source, tag}, persistence);
}

absl::StatusOr<std::optional<Receipt>> Communicator::Probe(int source, int tag) {
  return engine_.point_to_point().Probe(*context_, source, tag);
}

}  // namespace tutti::core
