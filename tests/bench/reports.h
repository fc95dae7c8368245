#pragma once

#include <string>
#include <vector>

#include "bench/tune.h"
#include "coll/ml/tuning/rule_file.h"

namespace tutti::core {

inline bool Has(const std::string& text, const std::string& part) {
  return text.find(part) != text.npos;
}

// The rules as a job reads them from the file.
absl::StatusOr<std::vector<Rule>> Tuned(const auto&... sources) {
  Tuner tuner;
  for (const absl::Status& status : {tuner.Add(sources)...}) {
    if (!status.ok()) return status;
  }
  return ParseRules(tuner.Format(tuner.Rules()), "t");
}

}  // namespace tutti::core
