// What the background thread has seen of the application, and so how soon to look again.
//
// A program that leaves its operations for longer than a tick mostly does so in a loop. Then the
// thread looks often when the program is due to come back or to post, and seldom in between.
#pragma once

#include <chrono>

#include "base/clock.h"

namespace tutti::core {

class Rhythm {
 public:
  // A tick takes some microseconds from the application, so quick ones are kept for when they pay.
  static constexpr Duration kQuickTick = std::chrono::microseconds(700);
  static constexpr Duration kTick = std::chrono::milliseconds(4);
  static constexpr Duration kQuietSpell = std::chrono::milliseconds(100);
  // Chores need a turn now and then even in an idle program.
  static constexpr Duration kDeepestSleep = std::chrono::milliseconds(250);

  // One look. `away`: the program has not called since it left an operation pending.
  void Note(Instant now, bool freshly_posted, bool away);

  Duration nap() const { return nap_; }
  bool attentive() const { return nap_ == kQuickTick; }
  bool quiet() const { return quiet_; }

 private:
  Instant last_look_;
  // The last post lay between these two.
  Instant before_post_;
  Instant after_post_;
  Instant last_desertion_;
  // Lower bounds, so that the thread is early rather than late.
  Duration period_{};
  Duration absence_{};           // So far.
  Duration previous_absence_{};  // Outlasts posts that are waited for at once.
  Duration nap_ = kTick;
  bool quiet_ = false;
};

}  // namespace tutti::core
