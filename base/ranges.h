// Rising lists of ranks or CPUs as text, such as "0-3,8".
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tutti::core {

std::vector<int> Rising(std::vector<int> numbers);  // Each once.

std::string FormatRanges(std::span<const int> rising);

// "rank 2", "ranks 0-3,8". A list of more than `longest` characters is cut short. Empty for no
// rank.
std::string NameRanks(std::vector<int> ranks, size_t longest = 80);

// Nothing unless the text lists at least one number, in rising order and all below `limit`.
std::optional<std::vector<int>> ParseRanges(const std::string& text, int limit);

}  // namespace tutti::core
