// TUTTI_COMPARE: gives stretches of each kind of call to Tutti and to the native MPI in turn, and
// keeps their times. The turns follow from the calls on a communicator, so its ranks agree.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "base/clock.h"
#include "diagnostics/profile/publisher.h"

namespace tutti::core {

// Used under the engine lock. It reports at the end of the run.
class Comparison {
 private:
  struct Side {
    uint64_t calls = 0;
    int stretches = 0;
    // Of the stretches' ticks for a call. The first stretch warms up, and is left out.
    double sum = 0;
    double sum_of_squares = 0;
  };

  struct Row {
    double bytes = 0;
    std::array<Side, 2> sides;  // Tutti's, and the native MPI's.
  };

 public:
  // It counts as a sample once nobody holds it.
  class Stretch {
   public:
    Stretch(std::shared_ptr<Row> row, bool native) : row_(std::move(row)), native_(native) {}
    Stretch(const Stretch&) = delete;
    Stretch& operator=(const Stretch&) = delete;
    ~Stretch();

    bool native() const { return native_; }
    // Time that the program has spent in one of its calls, or in testing or waiting for one.
    void Charge(Ticks ticks) { ticks_ += ticks; }

   private:
    friend Comparison;

    const std::shared_ptr<Row> row_;
    const bool native_;
    int calls_ = 0;
    Ticks ticks_ = 0;
  };

  explicit Comparison(Engine& engine);

  std::shared_ptr<Stretch> Assign(CollectiveContext& context, const Call& call, CallForm form);

 private:
  struct Turn {
    uint64_t number = 0;
    std::shared_ptr<Stretch> stretch;
  };
  using Turns = std::map<CallKind, Turn>;

  void Finish();

  Engine& engine_;
  ProfilePublisher publisher_;
  TickRate rate_;
  std::map<CallKind, std::shared_ptr<Row>> rows_;
};

}  // namespace tutti::core
