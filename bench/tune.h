// From a sweep or a comparison to a tuning file.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/results.h"
#include "diagnostics/profile/profile.h"

namespace tutti::core {

// A rule for each range of sizes where a variant beats the default by more than the noise, and
// loses by more than the noise in no form, placement or kind of buffer. The MPI counts as a
// variant, which must beat Tutti's best. Origins state the gain.
absl::StatusOr<std::vector<Rule>> DeriveRules(const Results& results);

// A rule for each kind of call that the native MPI served faster, by more than the noise.
absl::StatusOr<std::vector<Rule>> DeriveRules(const Profile& comparison);

std::string FormatTuningFile(const Results& results, std::span<const Rule> rules);
std::string FormatTuningFile(const Profile& comparison, std::span<const Rule> rules);

}  // namespace tutti::core
