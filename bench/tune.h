// From a sweep to a tuning file.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/results.h"

namespace tutti::core {

// A rule for each range of sizes where a variant beats the default by more than the noise, and
// loses by more than the noise in no form, placement or kind of buffer. Origins state the gain.
absl::StatusOr<std::vector<Rule>> DeriveRules(const Results& results);

std::string FormatTuningFile(const Results& results, std::span<const Rule> rules);

}  // namespace tutti::core
