// Cuts a run into stretches, which go to Tutti and to the native MPI in turn, and times them whole.
//
// The ranks of a call must choose the same library, and no message may be added to agree on it: a
// wait for it could deadlock. So the choice follows from a *position*, which counts the calls on
// communicators of all ranks. Other communicators take it over in their synchronising calls, those
// that no rank leaves before all have entered. Two such calls are in the same order on all ranks
// that make both, so those read the same position. That fails if several threads make calls, and
// then each communicator counts for itself.
#pragma once

#include <cstdint>
#include <vector>

#include "base/clock.h"
#include "diagnostics/profile/profile.h"

namespace tutti::core {

// A run of positions. Its first part is not timed, so that caches and the ranks' leads over each
// other have settled. Stretches 2n and 2n + 1 are a pair: equally long, and one for each library.
class Stretch {
 public:
  void MoveTo(uint64_t position);

  uint64_t number() const { return number_; }
  bool native() const;
  uint64_t timed_from() const;
  uint64_t timed_length() const;
  uint64_t end() const { return timed_from() + timed_length(); }

 private:
  uint64_t number_ = 0;
  uint64_t begin_ = 0;
};

class Turns {
 public:
  // What is kept for a communicator.
  struct Track {
    uint64_t taken_over = 0;  // The job's position.
    uint64_t calls_since = 0;
    Stretch stretch;  // Of the latest call.
  };

  Turns(int ranks, bool several_threads) : ranks_(ranks), several_threads_(several_threads) {}

  // For each call, as it begins.
  void Place(Track& track, const CallKind& kind);

  const Stretch& current() const { return current_; }
  bool timing() const { return reached_ >= current_.timed_from(); }
  uint64_t reached() const { return reached_; }
  std::vector<StretchPair> Pairs(double seconds_per_tick) const;

 private:
  void Reach(uint64_t position);

  const int ranks_;
  const bool several_threads_;
  uint64_t agreed_ = 0;   // The position of the latest synchronising call of all ranks.
  uint64_t reached_ = 0;  // The furthest one.
  Stretch current_;
  Ticks timed_since_ = 0;
  std::vector<Ticks> elapsed_;  // By stretch.
};

}  // namespace tutti::core
