#include "tests/coll/ml/program.h"

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace tutti::test {
namespace {

constexpr size_t kCommunicators = 4;

std::vector<core::Rule> RandomTuning(Dice& dice) {
  std::vector<core::Rule> rules;
  for (const core::Algorithm& algorithm : core::Algorithms()) {
    if (!dice.OneIn(2)) continue;
    rules.push_back({.collective = algorithm.collective,
                     .algorithm = &algorithm,
                     .hierarchy = static_cast<core::Hierarchy>(dice.Below(3)),
                     .route = static_cast<core::Route>(dice.Below(3)),
                     .fragment_bytes = core::kMinFragmentBytes << dice.Below(11)});
  }
  return rules;
}

// One rank's part.
class Performer {
 public:
  Performer(Job& job, core::Engine& engine, uint64_t seed)
      : job_(job), engine_(engine), seed_(seed), dice_(Mix(seed, engine.world().rank())) {}

  // The first is a duplicate of the world, and the others are splits that may leave this rank out.
  void StartCommunicators() {
    const core::EngineGuard guard(engine_.scheduler());
    creations_[0] = &engine_.world().Duplicate(communicators_[0]);
    for (size_t i = 1; i < kCommunicators; ++i) {
      const int color = dice_.OneIn(6) ? core::kNoColor : static_cast<int>(dice_.Below(i));
      const int key = static_cast<int>(dice_.Below(4));
      creations_[i] = &job_.Accepted(engine_, engine_.world().Split(color, key, communicators_[i]));
    }
  }

  void FinishCommunicators(size_t calls) {
    for (core::Request* creation : creations_) job_.Finish(engine_, *creation);
    const core::EngineGuard guard(engine_.scheduler());
    for (const auto& communicator : communicators_) {
      if (!communicator) continue;
      // To just below where a message's key wraps. A number is never used twice.
      uint64_t& sequence = communicator->context().sequence;
      sequence = (((sequence >> 31) + 2) << 31) - calls / 8;
    }
  }

  void Post(size_t calls, size_t max_elements) {
    std::vector<size_t> turns;
    for (size_t i = 0; i < kCommunicators; ++i) {
      if (communicators_[i]) turns.insert(turns.end(), calls / kCommunicators, i);
    }
    Shuffle(turns);
    std::array<uint64_t, kCommunicators> posted{};
    for (const size_t i : turns) {
      PostOne(*communicators_[i], Dice(Mix(Mix(seed_, i), posted[i]++)), max_elements);
    }
    const core::EngineGuard guard(engine_.scheduler());
    communicators_ = {};
  }

  void StartPlans() {
    Shuffle(steps_);
    for (Step& step : steps_) {
      if (!step.planned) continue;
      step.trial->Refill();
      const core::EngineGuard guard(engine_.scheduler());
      step.request->Start();
    }
  }

  // Forgets the calls that cannot start again.
  void FinishAll() {
    for (Step& step : steps_) {
      job_.Announce(step.description);
      job_.Finish(engine_, *step.request);
      job_.Judge(engine_, *step.trial);
    }
    std::erase_if(steps_, [](const Step& step) { return !step.planned; });
  }

  void FreePlans() {
    const core::EngineGuard guard(engine_.scheduler());
    for (const Step& step : steps_) step.request->Free();
  }

 private:
  struct Step {
    std::unique_ptr<Trial> trial;
    core::Request* request;
    bool planned;
    std::string description;
  };

  // `shared` throws alike on all ranks of the communicator.
  void PostOne(core::Communicator& communicator, Dice shared, size_t max_elements) {
    const auto collective =
        static_cast<core::Collective>(shared.Below(core::kGlobalCollectiveCount));
    Case test_case = RandomCase(collective, communicator.size(), shared);
    const size_t limit = shared.OneIn(4) ? max_elements : std::min<size_t>(max_elements, 24);
    test_case.elements = shared.Below(limit + 1);
    const bool planned = shared.OneIn(3);
    auto trial = std::make_unique<Trial>(test_case, communicator.rank(), communicator.size(),
                                         engine_.shared_heap().get());
    std::string description =
        absl::StrCat("program ", seed_, " on ", job_.ranks(), " ranks: ", planned ? "planned " : "",
                     Describe(test_case), " on ", communicator.size());
    job_.Announce(description);
    if (!planned) trial->Refill();
    const core::EngineGuard guard(engine_.scheduler());
    core::Request& request = job_.Accepted(
        engine_, planned ? communicator.Plan(trial->call()) : communicator.Start(trial->call()));
    steps_.push_back({std::move(trial), &request, planned, std::move(description)});
  }

  template <class T>
  void Shuffle(std::vector<T>& list) {
    for (size_t size = list.size(); size > 1; --size) {
      std::swap(list[size - 1], list[dice_.Below(size)]);
    }
  }

  Job& job_;
  core::Engine& engine_;
  const uint64_t seed_;
  Dice dice_;
  std::array<std::unique_ptr<core::Communicator>, kCommunicators> communicators_;
  std::array<core::Request*, kCommunicators> creations_{};
  std::vector<Step> steps_;
};

}  // namespace

void RunRandomProgram(Job& job, uint64_t seed, size_t calls, size_t max_elements) {
  job.Announce(absl::StrCat("program ", seed, " on ", job.ranks(), " ranks: making communicators"));
  Dice dice(seed);
  job.SetTuning(RandomTuning(dice));
  std::deque<Performer> performers;
  for (core::Engine* engine : job.engines()) performers.emplace_back(job, *engine, seed);
  for (Performer& performer : performers) performer.StartCommunicators();
  for (Performer& performer : performers) performer.FinishCommunicators(calls);
  for (Performer& performer : performers) performer.Post(calls, max_elements);
  for (int round = 0; round < 2; ++round) {
    for (Performer& performer : performers) performer.StartPlans();
    for (Performer& performer : performers) performer.FinishAll();
  }
  for (Performer& performer : performers) performer.FreePlans();
}

}  // namespace tutti::test
