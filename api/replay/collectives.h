// A collective call as the journal sees it.
#pragma once

#include "coll/ml/call.h"
#include "request/replay/activity.h"

namespace tutti::core::replay {

Step StepOf(const Call& call, int communicator);

// What the call delivers to `rank`.
Landing LandingOf(const Call& call, int rank, int ranks);

}  // namespace tutti::core::replay
