// A sweep as JSON, which docs/benchmarks.md describes.
#pragma once

#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "bench/results.h"
#include "diagnostics/profile/profile.h"

namespace tutti::core {

std::string FormatJson(const Results& results);
absl::StatusOr<Results> ReadJson(const std::string& path);

absl::StatusOr<std::variant<Results, Profile>> ReadSweepOrProfile(const std::string& path);

}  // namespace tutti::core
