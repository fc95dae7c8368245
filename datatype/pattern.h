// Where the packed bytes of a type lie in memory. A pattern knows nothing of elements or bounds.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "base/ref.h"

namespace tutti::core {

struct Sequence;

// `count` units, `stride` bytes apart. A unit is a sequence of patterns, or else one run of bytes.
struct Pattern {
  ptrdiff_t offset = 0;  // Of the first packed byte.
  size_t count = 1;
  ptrdiff_t stride = 0;
  size_t unit_bytes = 0;
  Ref<Sequence> sequence;

  size_t size() const { return count * unit_bytes; }
  bool is_run() const { return count == 1 && !sequence; }
  int depth() const;  // Of sequences within each other.
};

struct Sequence : RefCounted {
  struct Part {
    size_t position;   // In the packed unit.
    ptrdiff_t offset;  // From the unit's first packed byte.
  };

  Sequence() : RefCounted(Lifetime::kCounted) {}

  std::vector<Part> parts;      // And one more, for the position of their end.
  std::vector<Pattern> shapes;  // By part, each at offset 0. Empty if every part is one run.
  int depth = 1;
};

inline int Pattern::depth() const { return sequence ? sequence->depth : 0; }

// Both merge runs that touch. The caller has checked that sizes and offsets do not overflow.
Pattern Repeat(Pattern pattern, size_t count, ptrdiff_t stride);

class Concatenation {
 public:
  explicit Concatenation(size_t max_patterns) : max_patterns_(max_patterns) {}
  void Append(Pattern pattern);
  Pattern Finish() &&;
  Pattern FinishAsOneUnit() &&;

 private:
  void StoreLast();

  const size_t max_patterns_;
  Pattern whole_;
  std::unique_ptr<Sequence> sequence_;
  Pattern last_;
};

}  // namespace tutti::core
