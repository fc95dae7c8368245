#include "datatype/pattern.h"

#include <algorithm>

namespace tutti::core {
namespace {

bool Touch(const Pattern& first, const Pattern& second) {
  return first.is_run() && second.is_run() &&
         first.offset + static_cast<ptrdiff_t>(first.unit_bytes) == second.offset;
}

}  // namespace

Pattern Repeat(Pattern pattern, size_t count, ptrdiff_t stride) {
  if (count == 0 || pattern.size() == 0) return {};
  if (count == 1) return pattern;
  if (pattern.is_run() && std::cmp_equal(stride, pattern.unit_bytes)) {
    pattern.unit_bytes *= count;
    return pattern;
  }
  if (pattern.count > 1) {
    const bool keeps_the_beat = __int128{pattern.stride} * pattern.count == stride;
    if (keeps_the_beat) {
      pattern.count *= count;
      return pattern;
    }
    Concatenation alone(1);
    alone.Append(pattern);
    pattern = std::move(alone).FinishAsOneUnit();
  }
  pattern.count = count;
  pattern.stride = stride;
  return pattern;
}

void Concatenation::Append(Pattern pattern) {
  if (pattern.size() == 0) return;
  if (last_.size() != 0 && Touch(last_, pattern)) {
    last_.unit_bytes += pattern.unit_bytes;
    return;
  }
  if (last_.size() != 0) StoreLast();
  last_ = std::move(pattern);
}

void Concatenation::StoreLast() {
  if (sequence_ == nullptr) {
    sequence_ = std::make_unique<Sequence>();
    sequence_->parts.reserve(max_patterns_ + 1);
    whole_.offset = last_.offset;
  }
  std::vector<Sequence::Part>& parts = sequence_->parts;
  std::vector<Pattern>& shapes = sequence_->shapes;
  parts.push_back({whole_.unit_bytes, std::exchange(last_.offset, 0) - whole_.offset});
  whole_.unit_bytes += last_.size();
  if (last_.is_run() && shapes.empty()) return;
  for (size_t i = shapes.size(); i + 1 < parts.size(); ++i) {
    shapes.push_back({.unit_bytes = parts[i + 1].position - parts[i].position});
  }
  shapes.push_back(last_);
  sequence_->depth = std::max(sequence_->depth, last_.depth() + 1);
}

Pattern Concatenation::Finish() && {
  return sequence_ == nullptr ? last_ : std::move(*this).FinishAsOneUnit();
}

Pattern Concatenation::FinishAsOneUnit() && {
  StoreLast();
  sequence_->parts.push_back({whole_.unit_bytes, 0});
  sequence_->parts.shrink_to_fit();
  whole_.sequence = Ref<Sequence>(sequence_.release());
  return whole_;
}

}  // namespace tutti::core
