// Finds the rules of a tuning file that come too late to have an effect.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "coll/ml/tuning/selection.h"

namespace tutti::core {

// A warning for each rule whose calls an earlier one fits too, and gives all its parts.
std::vector<std::string> ShadowWarnings(std::span<const Rule> rules);

}  // namespace tutti::core
