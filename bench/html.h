#pragma once

#include <string>

#include "bench/results.h"

namespace tutti::core {

// One page that loads nothing and runs no script.
std::string FormatHtml(const Results& results);

}  // namespace tutti::core
