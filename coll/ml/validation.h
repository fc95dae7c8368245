// Refuses a bad call before it has taken its place in the order of its communicator.
#pragma once

#include "absl/status/status.h"
#include "coll/ml/call.h"

namespace tutti::core {

absl::Status Validate(const Call& call, int rank, int ranks);

// A buffer without blocks.
absl::Status ValidateBuffer(const Buffer& buffer, const char* call_name);

}  // namespace tutti::core
