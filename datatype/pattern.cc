#include "datatype/pattern.h"

namespace tutti::core {
namespace {

Pattern AsOneUnit(std::vector<Pattern> patterns) {
  Pattern whole{.offset = patterns.front().offset};
  std::vector<Sequence::Part> parts;
  parts.reserve(patterns.size());
  for (Pattern& pattern : patterns) {
    const size_t position = whole.unit_bytes;
    whole.unit_bytes += pattern.size();
    pattern.offset -= whole.offset;
    parts.push_back({position, std::move(pattern)});
  }
  whole.sequence = Ref<Sequence>(new Sequence(std::move(parts)));
  return whole;
}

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
    pattern = AsOneUnit({pattern});
  }
  pattern.count = count;
  pattern.stride = stride;
  return pattern;
}

Pattern Concatenate(std::vector<Pattern> patterns) {
  std::vector<Pattern> merged;
  for (Pattern& pattern : patterns) {
    if (pattern.size() == 0) continue;
    if (!merged.empty() && Touch(merged.back(), pattern)) {
      merged.back().unit_bytes += pattern.unit_bytes;
    } else {
      merged.push_back(std::move(pattern));
    }
  }
  if (merged.empty()) return {};
  return merged.size() == 1 ? merged.front() : AsOneUnit(std::move(merged));
}

}  // namespace tutti::core
