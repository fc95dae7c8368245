#pragma once

#include <algorithm>
#include <cstdint>

namespace tutti::core {

// Members, hosts or positions in the tree, from `first` up to but not including `end`.
struct Interval {
  int size() const { return end - first; }
  bool Contains(int index) const { return first <= index && index < end; }
  bool operator==(const Interval&) const = default;

  int first = 0;
  int end = 0;
};

// An interval cut into at most `radix` nearly equal parts. They are as few as can be without adding
// a step to the recursion, so that all its steps have about the same width; but equal, if a few
// more can be. 32 is 8 x 4, not 16 x 2.
class Partition {
 public:
  Partition(Interval whole, int radix) : whole_(whole), size_(std::min(radix, whole.size())) {
    const int steps = StepsFor(radix);
    for (int fewer = size_ - 1; fewer >= 2 && StepsFor(fewer) == steps; --fewer) {
      if (whole.size() % fewer == 0 || whole.size() % size_ != 0) size_ = fewer;
    }
  }

  int size() const { return size_; }
  Interval operator[](int part) const { return {StartOf(part), StartOf(part + 1)}; }
  int PartHolding(int index) const {
    return static_cast<int>(((index - whole_.first + int64_t{1}) * size_ - 1) / whole_.size());
  }

 private:
  int StartOf(int64_t part) const {
    return whole_.first + static_cast<int>(part * whole_.size() / size_);
  }
  int StepsFor(int width) const {
    int steps = 0;
    for (int64_t reach = 1; reach < whole_.size(); reach *= width) ++steps;
    return steps;
  }

  Interval whole_;
  int size_;
};

}  // namespace tutti::core
