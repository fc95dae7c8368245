// Chooses between staging and a single copy for the large messages to one peer, by timing both.
//
// Neither wins by size alone. A single copy is the quicker when the receiver's cache still has the
// bytes, or one that the cores share does; staging is when the sender has just written them, or
// where pinning pages is dear. The sender decides and tells the receiver.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/clock.h"
#include "transport/transfer.h"

namespace tutti::core::shm {

// Adds its own lifetime to `total`, if the message is timed.
class Stopwatch {
 public:
  Stopwatch(bool timed, Duration& total)
      : total_(timed ? &total : nullptr), start_(timed ? Clock::now() : Instant()) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() {
    if (total_ != nullptr) *total_ += Clock::now() - start_;
  }

  void Discard() { total_ = nullptr; }

 private:
  Duration* total_;
  Instant start_;
};

class RouteGauge {
 public:
  // What is known about messages of one kind and about one size, at one distance.
  class Record {
   public:
    struct Plan {
      bool staged;
      bool timed;
    };

    Plan Next();
    // What a timed message cost both ranks.
    void Report(bool staged, Duration spent, size_t bytes);

   private:
    friend RouteGauge;
    // The usual route gets a second turn before it is dropped, since its first may have met cold
    // caches or pages that were not mapped yet.
    enum class Phase : uint8_t { kTimingUsual, kTimingOther, kTimingUsualAgain, kResting };

    bool Stages() const { return usually_staged_ != (phase_ == Phase::kTimingOther); }
    void StartTrial();

    uint32_t key_ = 0;
    Phase phase_ = Phase::kTimingUsual;
    bool usually_staged_ = true;
    uint32_t messages_left_ = 0;  // In this phase.
    uint32_t rest_ = 0;           // The length of the next kResting phase.
    float usual_cost_ = 0;        // The least of this trial, per byte.
    float other_cost_ = 0;
  };

  // A record may be taken over for other messages at any time. That costs only a wrong guess.
  Record& For(const Outgoing& message, bool far);

 private:
  std::array<Record, 16> records_;
  size_t oldest_ = 0;
};

}  // namespace tutti::core::shm
