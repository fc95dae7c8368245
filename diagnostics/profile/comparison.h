// TUTTI_COMPARE: gives the collectives to Tutti and to the native MPI in turn. The verdict rests on
// the elapsed time of those turns. The time inside each kind of call is kept as a diagnosis.
#pragma once

#include <array>
#include <map>
#include <memory>

#include "base/clock.h"
#include "diagnostics/profile/publisher.h"
#include "diagnostics/profile/turns.h"

namespace tutti::core {

// Used under the engine lock. It reports at the end of the run.
class Comparison {
 private:
  struct Side {
    uint64_t calls = 0;
    int samples = 0;
    // Of the samples' ticks for a call. The first sample warms up, and is left out.
    double sum = 0;
    double sum_of_squares = 0;
  };

  // Whether a call ran while the job's stretch was timed, and if so on that stretch's library.
  enum Timing : uint8_t { kUntimed, kInTurn, kOutOfTurn };

  struct Row {
    double bytes = 0;
    std::array<Side, 2> sides;        // Tutti's, and the native MPI's.
    std::array<Ticks, 3> ticks = {};  // By Timing.
  };

 public:
  // A few calls in a row, of one kind and on one communicator. It counts once nobody holds it.
  class Sample {
   public:
    Sample(std::shared_ptr<Row> row, const Stretch& stretch, Timing timing)
        : row_(std::move(row)), stretch_(stretch), timing_(timing) {}
    Sample(const Sample&) = delete;
    Sample& operator=(const Sample&) = delete;
    ~Sample();

    bool native() const { return stretch_.native(); }
    // Time that the program has spent in one of its calls, or in testing or waiting for one.
    void Charge(Ticks ticks) { ticks_ += ticks; }

   private:
    friend Comparison;

    const std::shared_ptr<Row> row_;
    const Stretch stretch_;
    const Timing timing_;
    int calls_ = 0;
    Ticks ticks_ = 0;
  };

  // Collective. `several_threads` says whether this rank may make calls from several at once.
  Comparison(Engine& engine, std::string native_mpi, bool several_threads);

  // Null if the call is not compared.
  std::shared_ptr<Sample> Assign(CollectiveContext& context, const Call& call, CallForm form);

 private:
  Profile SoFar() const;
  void Finish();

  Engine& engine_;
  ProfilePublisher publisher_;
  Turns turns_;
  TickRate rate_;
  std::map<CallKind, std::shared_ptr<Row>> rows_;
};

}  // namespace tutti::core
