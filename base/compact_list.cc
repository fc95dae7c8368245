#include "base/compact_list.h"

#include <algorithm>

#include "base/hash.h"

namespace tutti::core {
namespace {

// The shortest period of the differences between neighbours, by Knuth, Morris and Pratt's table.
int PeriodOf(std::span<const int> values) {
  const auto step = [values](int i) { return values[i + 1] - values[i]; };
  const int steps = static_cast<int>(values.size()) - 1;
  std::vector<int> border(steps);
  for (int i = 1, matched = 0; i < steps; ++i) {
    while (matched > 0 && step(i) != step(matched)) matched = border[matched - 1];
    if (step(i) == step(matched)) ++matched;
    border[i] = matched;
  }
  return steps - border.back();
}

}  // namespace

CompactList::CompactList(std::span<const int> values)
    : size_(static_cast<int>(values.size())), period_(size_) {
  constexpr size_t kFewRuns = 4;
  StoreRuns(values);
  if (runs_.size() <= kFewRuns) return;
  period_ = PeriodOf(values);
  shift_ = values[period_] - values[0];
  StoreRuns(values.first(period_));
}

CompactList CompactList::Iota(int size) {
  CompactList list;
  list.size_ = list.period_ = size;
  list.runs_.push_back({0, 0, size > 1 ? 1 : 0});
  return list;
}

void CompactList::StoreRuns(std::span<const int> values) {
  runs_.clear();
  for (size_t start = 0, end = 1; start < values.size(); start = end++) {
    const int stride = end < values.size() ? values[end] - values[start] : 0;
    while (end < values.size() && values[end] - values[end - 1] == stride) ++end;
    runs_.push_back({static_cast<int>(start), values[start], stride});
  }
  runs_.shrink_to_fit();
}

int CompactList::Find(int index) const {
  const int periods = index < period_ ? 0 : index / period_;
  index -= periods * period_;
  const Run& run = *(std::ranges::upper_bound(runs_, index, {}, &Run::start) - 1);
  return run.first + (index - run.start) * run.stride + periods * shift_;
}

std::vector<int> CompactList::ToVector() const {
  std::vector<int> values(size_);
  for (int i = 0; i < size_; ++i) values[i] = (*this)[i];
  return values;
}

int CompactList::IndexOf(int value) const {
  int index = 0;
  while (index < size_ && (*this)[index] != value) ++index;
  return index;
}

uint64_t CompactList::Hash() const {
  uint64_t hash = HashCombine(size_, shift_);
  for (const Run& run : runs_) {
    hash = HashCombine(HashCombine(hash, run.start), HashCombine(run.first, run.stride));
  }
  return hash;
}

void CompactList::WriteTo(ByteWriter& writer) const {
  writer.Put(size_, period_, shift_, std::vector<Run>(runs_.begin(), runs_.end()));
}

CompactList CompactList::ReadFrom(ByteReader& reader) {
  CompactList list;
  std::vector<Run> runs;
  reader.Get(list.size_, list.period_, list.shift_, runs);
  list.runs_.assign(runs.begin(), runs.end());
  return list;
}

}  // namespace tutti::core
