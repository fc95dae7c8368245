#include "bench/measure.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/clock.h"
#include "comm/engine.h"

namespace tutti::core {
namespace {

constexpr double kSampleUs = 2000;
constexpr double kShortestUs = 1e-3;  // Keeps ratios finite under a coarse clock.

template <class Work>
double MicrosecondsFor(const Work& work) {
  const Instant start = Clock::now();
  work();
  return std::max(std::chrono::duration<double, std::micro>(Clock::now() - start).count(),
                  kShortestUs);
}

// A fixed amount of work rather than of time, so that it takes longer if progress steals the core.
void Compute(size_t steps) {
  uint64_t state = steps;
  for (size_t i = 0; i < steps; ++i) {
    state = state * state + 1;
    asm volatile("" : "+r"(state));
  }
}

double StepsPerMicrosecond() {
  static const double rate = [] {
    constexpr size_t kSteps = 100'000;
    double best = HUGE_VAL;
    for (int i = 0; i < 5; ++i) best = std::min(best, MicrosecondsFor([] { Compute(kSteps); }));
    return kSteps / best;
  }();
  return rate;
}

double Quantile(std::vector<double> samples, double share) {
  std::ranges::sort(samples);
  const double position = share * static_cast<double>(samples.size() - 1);
  const double below = std::floor(position);
  return std::lerp(samples[static_cast<size_t>(below)],
                   samples[static_cast<size_t>(std::ceil(position))], position - below);
}

// The samples of one contender.
class Trial {
 public:
  Trial(Communicator& team, Workload& workload, Contender& contender)
      : team_(team), workload_(workload), contender_(contender) {}

  // Finds out how many laps fill a sample, and how much computation lasts as long as a call.
  absl::Status Calibrate() {
    constexpr int kGrowth = 8;
    double best_us = HUGE_VAL;
    while (call_us_.size() < 2 || laps_ < LapsFor(best_us)) {
      if (absl::Status status = Sample(); !status.ok()) return status;
      best_us = std::min(best_us, call_us_.back());
      laps_ = std::min(laps_ * kGrowth, LapsFor(best_us));
    }
    if (workload_.what().form != CallForm::kBlocking && workload_.what().data == Data::kWarm) {
      compute_steps_ = static_cast<size_t>(best_us * StepsPerMicrosecond()) + 1;
    }
    call_us_.clear();
    return absl::OkStatus();
  }

  // Samples keep their length in time, so that a machine which gets busy does not stall the sweep.
  absl::Status Round() {
    absl::Status status = Sample();
    laps_ = LapsFor(Quantile(call_us_, 0.5));
    return status;
  }

  Timing Summary() const {
    Timing timing = {.median_us = Quantile(call_us_, 0.5),
                     .spread_us = Quantile(call_us_, 0.75) - Quantile(call_us_, 0.25),
                     .correct = correct_};
    if (!overlaps_.empty()) timing.overlap = std::clamp(Quantile(overlaps_, 0.5), 0.0, 1.0);
    return timing;
  }

 private:
  int LapsFor(double call_us) const {
    return static_cast<int>(
        std::ceil(kSampleUs / call_us / static_cast<double>(workload_.turns())));
  }

  absl::Status Sample() {
    contender_.Prepare(workload_.arguments());
    CheckedLap();
    std::array<double, 4> found = {TimeCalls()};
    auto& [call_us, together_us, compute_us, wrong] = found;
    if (compute_steps_ != 0) {
      together_us = Time([&](size_t turn) { RunCall(turn, compute_steps_); });
      compute_us = Time([&](size_t /*turn*/) { Compute(compute_steps_); });
    }
    CheckedLap();
    contender_.Barrier();
    contender_.Release();

    wrong = correct_ ? 0 : 1;
    absl::Status status = TakeLargest(team_, found);
    correct_ = wrong == 0;
    call_us_.push_back(call_us);
    if (compute_steps_ != 0) {
      overlaps_.push_back((call_us + compute_us - together_us) / std::min(call_us, compute_us));
    }
    return status;
  }

  void RunCall(size_t turn, size_t compute_steps = 0) {
    contender_.Start(turn);
    Compute(compute_steps);
    contender_.Wait();
  }

  void RunChecked(size_t turn) {
    workload_.WriteInput(turn);
    RunCall(turn);
    correct_ &= workload_.OutputIsRight(turn);
  }

  void CheckedLap() {
    for (size_t turn = 0; turn < workload_.turns(); ++turn) RunChecked(turn);
  }

  double TimeCalls() {
    if (workload_.what().data == Data::kFresh) return Time([&](size_t turn) { RunChecked(turn); });
    return Time([&](size_t turn) { RunCall(turn); });
  }

  // The mean time of a step. An untimed lap first settles the caches.
  template <class Step>
  double Time(const Step& step) {
    const size_t turns = workload_.turns();
    const auto run = [&](int laps) {
      for (int lap = 0; lap < laps; ++lap) {
        for (size_t turn = 0; turn < turns; ++turn) step(turn);
      }
    };
    run(1);
    contender_.Barrier();
    return MicrosecondsFor([&] { run(laps_); }) / static_cast<double>(laps_ * turns);
  }

  Communicator& team_;
  Workload& workload_;
  Contender& contender_;
  int laps_ = 1;              // In a sample. A lap has a call for each turn.
  size_t compute_steps_ = 0;  // As long as a call; 0 where overlap is not measured.
  bool correct_ = true;
  std::vector<double> call_us_;
  std::vector<double> overlaps_;
};

}  // namespace

absl::StatusOr<std::vector<Timing>> MeasureSideBySide(Communicator& team, Workload& workload,
                                                      std::span<Contender* const> contenders,
                                                      int rounds) {
  std::vector<Trial> trials;
  for (Contender* contender : contenders) {
    absl::Status status = trials.emplace_back(team, workload, *contender).Calibrate();
    if (!status.ok()) return status;
  }
  for (int round = 0; round < rounds; ++round) {
    for (Trial& trial : trials) {
      if (absl::Status status = trial.Round(); !status.ok()) return status;
    }
  }
  std::vector<Timing> timings;
  for (const Trial& trial : trials) timings.push_back(trial.Summary());
  return timings;
}

absl::Status TakeLargest(Communicator& team, std::span<double> values) {
  const EngineGuard guard(team.engine().scheduler());
  return team.Run({.collective = Collective::kAllreduce,
                   .in_place = true,
                   .receive = {values.data(), values.size(), &Datatype::Of(Element::kDouble)},
                   .operation = &Operation::Of(Operator::kMax),
                   .name = "allreduce of timings"});
}

}  // namespace tutti::core
