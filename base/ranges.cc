#include "base/ranges.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace tutti::core {

std::vector<int> Rising(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

std::string FormatRanges(std::span<const int> rising) {
  std::string text;
  for (size_t first = 0, last = 0; first < rising.size(); first = ++last) {
    while (last + 1 < rising.size() && rising[last + 1] == rising[last] + 1) ++last;
    absl::StrAppend(&text, first == 0 ? "" : ",", rising[first]);
    if (last != first) absl::StrAppend(&text, "-", rising[last]);
  }
  return text;
}

std::string NameRanks(std::vector<int> ranks, size_t longest) {
  if (ranks.empty()) return "";
  ranks = Rising(std::move(ranks));
  std::string list = FormatRanges(ranks);
  if (list.size() > longest) {
    list.resize(list.rfind(',', longest));
    absl::StrAppend(&list, ",... (", ranks.size(), " in all)");
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + list;
}

std::optional<std::vector<int>> ParseRanges(const std::string& text, int limit) {
  std::vector<int> numbers;
  for (const absl::string_view range : absl::StrSplit(text, ',')) {
    const size_t dash = range.find('-');
    int first = 0;
    int last = 0;
    if (!absl::SimpleAtoi(range.substr(0, dash), &first) ||
        !absl::SimpleAtoi(dash == range.npos ? range : range.substr(dash + 1), &last) ||
        last < first || last >= limit || (!numbers.empty() && first <= numbers.back())) {
      return std::nullopt;
    }
    for (int number = first; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace tutti::core
