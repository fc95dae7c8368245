#include "diagnostics/profile/turns.h"

#include <algorithm>
#include <bit>

namespace tutti::core {
namespace {

// Lengths are multiples of this, so that a loop of up to three calls fits them exactly.
constexpr uint64_t kUnitCalls = 6;
// Short stretches come first, so that a short run has enough of them.
constexpr uint64_t kStretchesOfOneLength = 8;
// A communicator that has made so many calls without one of all ranks takes turns by itself.
constexpr uint64_t kMaxCallsFollowing = 4096;
constexpr size_t kMaxPairs = 64;

bool Synchronises(const CallKind& kind) {
  using enum Collective;
  const Collective call = kind.collective;
  return kind.ranks == 1 || (kind.form == CallForm::kBlocking &&
                             (call == kBarrier || call == kAllreduce || call == kAllgather ||
                              call == kAlltoall || call == kReduceScatterBlock));
}

}  // namespace

void Stretch::MoveTo(uint64_t position) {
  if (position < begin_) *this = {};
  for (; position >= end(); ++number_) begin_ = end();
}

// The Thue-Morse order, ABBA BAAB, has no period that a program's loop could fall in step with.
bool Stretch::native() const { return std::popcount(number_) % 2 != 0; }

uint64_t Stretch::timed_from() const {
  return begin_ + kUnitCalls * (1 + number_ / kStretchesOfOneLength / 4);
}

uint64_t Stretch::timed_length() const {
  return kUnitCalls * (1 + number_ / kStretchesOfOneLength);
}

void Turns::Place(Track& track, const CallKind& kind) {
  const bool of_all = kind.ranks == ranks_;
  ++track.calls_since;
  if (Synchronises(kind) && !several_threads_) {
    if (of_all) agreed_ = std::max(agreed_ + 1, track.taken_over + track.calls_since);
    if (track.taken_over != agreed_) track = {agreed_, 0, track.stretch};
  }
  const bool follows = !of_all && track.taken_over != 0 && track.calls_since <= kMaxCallsFollowing;
  const uint64_t position = track.taken_over + (follows ? 0 : track.calls_since);
  track.stretch.MoveTo(position);
  if (of_all && position > reached_) Reach(position);
}

// It is one further than the last.
void Turns::Reach(uint64_t position) {
  reached_ = position;
  if (position == current_.timed_from()) timed_since_ = ReadTicks();
  if (position < current_.end()) return;
  elapsed_.push_back(ReadTicks() - timed_since_);
  current_.MoveTo(position);
}

// Neighbouring pairs are joined, which bounds the file and makes them more independent.
std::vector<StretchPair> Turns::Pairs(double seconds_per_tick) const {
  const size_t complete = elapsed_.size() / 2;
  std::vector<StretchPair> pairs(std::min(complete, kMaxPairs));
  for (Stretch stretch; stretch.number() < 2 * complete; stretch.MoveTo(stretch.end())) {
    StretchPair& pair = pairs[stretch.number() / 2 * pairs.size() / complete];
    if (stretch.native()) pair.calls += stretch.timed_length();
    (stretch.native() ? pair.native_seconds : pair.tutti_seconds) +=
        seconds_per_tick * static_cast<double>(elapsed_[stretch.number()]);
  }
  return pairs;
}

}  // namespace tutti::core
