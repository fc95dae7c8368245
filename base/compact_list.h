// A list of integers that takes no space for each entry where it is regular, such as the ranks of a
// communicator or the hosts of a job's ranks.
//
// It stores arithmetic runs. If the list repeats with a shift, it stores only the first period:
// 0 2 1 3  4 6 5 7  8 10 9 11 is the runs (0 2) and (1 3), with period 4 and shift 4.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/bytes.h"

namespace tutti::core {

class CompactList {
 public:
  CompactList() = default;
  explicit CompactList(std::span<const int> values);
  static CompactList Iota(int size);  // 0, 1, 2 and so on.

  int size() const { return size_; }
  int operator[](int index) const {
    if (runs_.size() != 1 || index >= period_) return Find(index);
    return runs_.front().first + index * runs_.front().stride;
  }
  std::vector<int> ToVector() const;
  // The first index with that value, or size(). It looks at every entry.
  int IndexOf(int value) const;

  bool operator==(const CompactList&) const = default;
  uint64_t Hash() const;

  void WriteTo(ByteWriter& writer) const;
  static CompactList ReadFrom(ByteReader& reader);

 private:
  struct Run {
    bool operator==(const Run&) const = default;

    int start;  // Its first index.
    int first;
    int stride;
  };

  void StoreRuns(std::span<const int> values);
  int Find(int index) const;

  int size_ = 0;
  int period_ = 0;
  int shift_ = 0;
  absl::InlinedVector<Run, 1> runs_;
};

}  // namespace tutti::core
