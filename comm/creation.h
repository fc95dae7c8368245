// The requests that make communicators. They run on the same scheduler as collectives.
#pragma once

#include <memory>

#include "base/object_pool.h"
#include "coll/ml/call/collective_context.h"
#include "coll/sched/scheduled_request.h"

namespace tutti::core {

class Communicator;
class Engine;

struct SplitWish {
  int32_t color;
  int32_t key;
};

// The world ranks of those who wish for `color`, by key and then by their rank in `parent`.
CompactList MembersOf(int color, std::span<const SplitWish> wishes, const Team& parent);

class Creation final : public ScheduledRequest {
 public:
  explicit Creation(Engine& engine);

  void StartDuplicate(CollectiveContext& parent, std::unique_ptr<Communicator>& child);
  void StartSplit(CollectiveContext& parent, int color, int key,
                  std::unique_ptr<Communicator>& child);

 private:
  void Launch() override { Begin(); }
  void Recycle() override;

  Task Duplicate(CollectiveContext& parent, std::unique_ptr<Communicator>& child);
  Task Split(LocalRef<CollectiveContext> parent, int color, int key,
             std::unique_ptr<Communicator>& child);

  Engine& engine_;
};

using Creations = ObjectPool<Creation>;

}  // namespace tutti::core
