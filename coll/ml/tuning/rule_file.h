// The tuning file, which docs/tuning.md describes.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "coll/ml/tuning/selection.h"

namespace tutti::core {

inline constexpr int kTuningVersion = 1;
inline constexpr char kNativeAlgorithm[] = "native";

// `name` stands in errors and in the rules' origins, before the line.
absl::StatusOr<std::vector<Rule>> ParseRules(const std::string& text, const std::string& name);

// The rules of TUTTI_TUNING; none if it is unset.
absl::StatusOr<std::vector<Rule>> ReadTuning(const Settings& settings);

// One [[rule]] table. Equal rules give equal text, whatever their origins.
std::string FormatRule(const Rule& rule);

}  // namespace tutti::core
