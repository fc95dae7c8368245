// A sweep as JSON, which docs/benchmarks.md describes.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "bench/results.h"

namespace tutti::core {

std::string FormatJson(const Results& results);
absl::StatusOr<Results> ReadJson(const std::string& path);

}  // namespace tutti::core
