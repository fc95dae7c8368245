#include "diagnostics/request_ages.h"

#include <algorithm>

#include "base/hash.h"
#include "diagnostics/wording.h"

namespace tutti::core {
namespace {

// Of collectives and of the rest, so that standing receives cannot hide a stuck collective.
constexpr size_t kMaxOfEach = 32;

uint64_t ProgressOf(const Descriptor* collective) {
  if (collective == nullptr) return 0;
  uint64_t progress = collective->fragments_started();
  for (const Fragment& fragment : collective->running_fragments()) {
    progress = HashCombine(progress, fragment.transfers_started());
    for (const Dependency& dependency : fragment.dependencies()) {
      progress = HashCombine(progress, dependency.transfer().peer);
    }
  }
  return progress;
}

}  // namespace

RequestAges::RequestAges(const Scheduler& scheduler) : scheduler_(scheduler) {
  entries_.reserve(2 * kMaxOfEach);
  previous_.reserve(2 * kMaxOfEach);
}

void RequestAges::Look(Instant now) {
  entries_.swap(previous_);
  entries_.clear();
  size_t collectives = 0;
  size_t others = 0;
  for (const ScheduledRequest& request : scheduler_.pending()) {
    const Descriptor* collective = AsCollective(request);
    if (collective != nullptr && collective->context().internal) continue;
    if (++(collective != nullptr ? collectives : others) > kMaxOfEach) continue;
    Entry entry{&request, request.runs(), ProgressOf(collective), now, now};
    const auto before = std::ranges::find(previous_, &request, &Entry::request);
    if (before != previous_.end() && before->run == entry.run) {
      entry.first_seen = before->first_seen;
      if (before->progress == entry.progress) entry.last_moved = before->last_moved;
    }
    entries_.push_back(entry);
  }
  pending_ = collectives + others;
}

}  // namespace tutti::core
