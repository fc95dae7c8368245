// Rising lists of ranks or CPUs as text, such as "0-3,8".
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tutti::core {

std::string FormatRanges(std::span<const int> rising);

// Nothing unless the text lists at least one number, in rising order and all below `limit`.
std::optional<std::vector<int>> ParseRanges(const std::string& text, int limit);

}  // namespace tutti::core
