#pragma once

#include "absl/status/statusor.h"
#include "base/settings.h"

namespace tutti::core {

// As many as the node map names, or else as fill the pretend or the real host.
absl::StatusOr<int> DefaultRanks(const Settings& settings);

}  // namespace tutti::core
