// Holds a program to its log, and stops it if it departs.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "replay/activity.h"
#include "replay/reader.h"

namespace tutti::core::replay {

// Once the log has ended, the calls give nothing; or stop the process, if the rank is `alone`.
class Script {
 public:
  Script(Reader reader, bool alone);

  bool ended() const { return !next_; }

  // What the log knows, from later on, about the wildcard or cancelled receive of the call in hand.
  std::optional<Match> SelectAhead() const;
  // Whether the next outcome is an error of that operation.
  bool FailsNext(Tick operation) const;

  void Expect(const CallEvent& call);
  // Gives kNoneComplete for an empty poll, and otherwise the verdict's count of `indices`.
  std::optional<int> ExpectVerdict(const CallEvent& call, std::span<int> indices);
  // For a rank that is alone, fills the landing and ignores `actual`.
  std::optional<Outcome> ExpectOutcome(const Activity& activity, const Outcome& actual);
  void ExpectEnd();

 private:
  template <class T>
  T* NextAs() {
    return next_ ? std::get_if<T>(&*next_) : nullptr;
  }

  void Advance();
  bool GoesOn();
  void Deliver(const ReceiveArea& receive_area);
  [[noreturn]] void Depart(const std::string& actual) const;
  std::string Where() const;

  Reader reader_;
  const bool alone_;
  Tick clock_ = 0;  // Counts the call in hand.
  std::optional<Event> next_;
  bool end_announced_ = false;
  absl::flat_hash_map<Tick, Match> matches_;
};

}  // namespace tutti::core::replay
