// Where the packed bytes of a type lie in memory. A pattern knows nothing of elements or bounds.
#pragma once

#include <cstddef>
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
};

struct Sequence : RefCounted {
  struct Part {
    size_t position;  // In the packed unit.
    Pattern pattern;  // Its offset counts from the unit's first packed byte.
  };

  explicit Sequence(std::vector<Part> all)
      : RefCounted(Lifetime::kCounted), parts(std::move(all)) {}

  std::vector<Part> parts;
};

// Both merge runs that touch. The caller has checked that sizes and offsets do not overflow.
Pattern Repeat(Pattern pattern, size_t count, ptrdiff_t stride);
Pattern Concatenate(std::vector<Pattern> patterns);

}  // namespace tutti::core
