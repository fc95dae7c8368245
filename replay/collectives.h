// A collective call as the journal sees it.
#pragma once

#include "coll/ml/call/call.h"
#include "replay/activity.h"

namespace tutti::core::replay {

CallEvent CallEventOf(const Call& call, int communicator);

// What the call delivers to `rank`.
ReceiveArea ReceiveAreaOf(const Call& call, int rank, int ranks);

}  // namespace tutti::core::replay
