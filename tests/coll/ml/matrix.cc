#include "tests/coll/ml/matrix.h"

#include <algorithm>
#include <array>
#include <deque>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "tests/coll/ml/trial.h"

namespace tutti::test {
namespace {

using core::Collective;
using core::Hierarchy;
using core::Route;

enum class Form : uint8_t { kNonblocking, kPersistent, kBlocking };
constexpr std::array kFormNames = {"nonblocking", "persistent", "blocking"};
constexpr std::array kHierarchies = {Hierarchy::kFlat, Hierarchy::kHosts, Hierarchy::kAll};
constexpr std::array kRoutes = {Route::kAuto, Route::kStaged, Route::kSingleCopy};
constexpr std::array kRadices = {2, 3, 4, 16};
constexpr std::array kScopes = {core::Scope::kCache, core::Scope::kHost, core::Scope::kNetwork};
constexpr std::array<size_t, 4> kTinyFragments = {64, 100, 192, 512};
constexpr std::array<size_t, 3> kLargeFragments = {4096, 65536, 1 << 20};

std::string Describe(const core::Rule& rule) {
  return absl::StrCat(rule.algorithm->name, " hierarchy=", core::NameOf(*rule.hierarchy),
                      " route=", core::NameOf(rule.route.value_or(Route::kAuto)), " fragment=",
                      rule.fragment_bytes ? absl::StrCat(*rule.fragment_bytes) : "default",
                      " radix=", rule.level.radix.value_or(0), rule.link ? " on a slow link" : "");
}

// Runs numbered cases, each of which follows from its number and the job's size alone.
class Runner {
 public:
  Runner(Job& job, const Sweep& sweep) : job_(job), sweep_(sweep) {}

  size_t ran() const { return ran_; }

  // `shape(dice, test_case, rule)` sets what the sweep decides.
  template <class Function>
  void Draw(const core::Algorithm& algorithm, const Function& shape) {
    for (int draw = 0; draw < sweep_.draws; ++draw) {
      const size_t number = next_number_++;
      if (sweep_.only.value_or(number) != number) continue;
      if (sweep_.collective.value_or(algorithm.collective) != algorithm.collective) continue;
      Dice dice(Mix(number, job_.ranks()));
      Case test_case = RandomCase(algorithm.collective, job_.ranks(), dice);
      core::Rule rule = {.collective = algorithm.collective,
                         .algorithm = &algorithm,
                         .hierarchy = dice.Pick(kHierarchies)};
      if (!dice.OneIn(3)) rule.level.radix = dice.Pick(kRadices);
      // With so slow a link, a few bytes already take several lanes, and split among the hosts.
      if (dice.OneIn(2)) rule.link = {.latency_us = 0, .bytes_per_us = 100};
      if (dice.OneIn(3)) rule.level.scope = dice.Pick(kScopes);
      shape(dice, test_case, rule);
      const auto form = static_cast<Form>(dice.Below(job_.can_block() ? 3 : 2));
      job_.Announce(absl::StrCat("case ", number, " on ", job_.ranks(),
                                 " ranks: ", kFormNames[static_cast<size_t>(form)], " ",
                                 Describe(test_case), " by ", Describe(rule)));
      job_.SetTuning({rule});
      Run(test_case, form);
      ++ran_;
    }
  }

 private:
  struct Player {
    Player(core::Engine& owner, const Case& test_case)
        : engine(owner),
          trial(test_case, owner.world().rank(), owner.world().size(), owner.shared_heap().get()) {}

    core::Engine& engine;
    Trial trial;
    core::Request* request = nullptr;
  };

  void Run(const Case& test_case, Form form) {
    std::deque<Player> players;
    for (core::Engine* engine : job_.engines()) players.emplace_back(*engine, test_case);
    for (int round = 0; round < (form == Form::kPersistent ? 2 : 1); ++round) {
      for (Player& player : players) Start(player, form);
      for (Player& player : players) {
        if (player.request != nullptr) job_.Finish(player.engine, *player.request);
        job_.Judge(player.engine, player.trial);
      }
    }
    if (form != Form::kPersistent) return;
    for (Player& player : players) {
      const core::EngineGuard guard(player.engine.scheduler());
      player.request->Free();
    }
  }

  void Start(Player& player, Form form) {
    const core::EngineGuard guard(player.engine.scheduler());
    core::Communicator& world = player.engine.world();
    const core::Call& call = player.trial.call();
    if (form == Form::kPersistent && player.request == nullptr) {
      player.request = &job_.Accepted(player.engine, world.Plan(call));
    }
    player.trial.Refill();
    if (form == Form::kPersistent) {
      player.request->Start();
    } else if (form == Form::kNonblocking) {
      player.request = &job_.Accepted(player.engine, world.Start(call));
    } else if (const absl::Status outcome = world.Run(call); !outcome.ok()) {
      job_.Fault(player.engine, core::MessageOf(outcome));
    }
  }

  Job& job_;
  const Sweep& sweep_;
  size_t next_number_ = 0;
  size_t ran_ = 0;
};

std::vector<size_t> Boundaries() {
  std::vector<size_t> boundaries = {40, 448};
  for (size_t bytes = 32; bytes <= 1 << 20; bytes *= 2) boundaries.push_back(bytes);
  return boundaries;
}

bool HasBlockPerRank(Collective collective) {
  return collective >= Collective::kReduceScatterBlock;
}

}  // namespace

size_t SweepShapes(Job& job, const Sweep& sweep) {
  Runner runner(job, sweep);
  const size_t ranks = job.ranks();
  for (const core::Algorithm& algorithm : core::Algorithms()) {
    if (core::IsNeighborhood(algorithm.collective)) continue;
    std::vector<size_t> sizes = {0, 1, ranks + 1, 24, 67, 180};
    if (algorithm.collective == Collective::kBarrier) sizes = {0};
    // An algorithm without a root gets as many cases as one with three.
    const int roots = core::IsRooted(algorithm.collective) ? job.ranks() : std::min(job.ranks(), 3);
    for (const Hierarchy hierarchy : kHierarchies) {
      for (int root = 0; root < roots; ++root) {
        for (const size_t elements : sizes) {
          runner.Draw(algorithm, [&](Dice& dice, Case& test_case, core::Rule& rule) {
            if (core::IsRooted(algorithm.collective)) test_case.root = root;
            test_case.elements = elements;
            rule.hierarchy = hierarchy;
            if (!dice.OneIn(4)) rule.fragment_bytes = dice.Pick(kTinyFragments);
          });
        }
      }
    }
  }
  return runner.ran();
}

size_t SweepDefaults(Job& job, const Sweep& sweep, size_t max_bytes) {
  Runner runner(job, sweep);
  for (size_t i = 0; i < core::kGlobalCollectiveCount; ++i) {
    const auto collective = static_cast<Collective>(i);
    const core::Algorithm& any =
        *std::ranges::find(core::Algorithms(), collective, &core::Algorithm::collective);
    const size_t limit = max_bytes / (HasBlockPerRank(collective) ? job.ranks() : 1);
    for (size_t bytes = limit; bytes != 0; bytes /= 12) {
      runner.Draw(any, [&](Dice& dice, Case& test_case, core::Rule& rule) {
        test_case.elements = bytes / test_case.content->packed_bytes() + 1;
        if (!dice.OneIn(4)) test_case.spread = Spread::kDense;
        const core::Shape& real = job.engines()[0]->world().context().team().shape();
        const core::Choice choice =
            core::SelectAhead({}, collective, bytes, {real.ranks, real.hosts}, false).choice;
        rule = {.collective = collective,
                .algorithm = choice.algorithm,
                .hierarchy = choice.hierarchy,
                .route = choice.route,
                .fragment_bytes = choice.fragment_bytes};
      });
    }
  }
  return runner.ran();
}

size_t SweepSizes(Job& job, const Sweep& sweep, size_t max_bytes) {
  Runner runner(job, sweep);
  for (const core::Algorithm& algorithm : core::Algorithms()) {
    if (algorithm.collective == Collective::kBarrier || core::IsNeighborhood(algorithm.collective))
      continue;
    for (const size_t bytes : Boundaries()) {
      if (bytes * (HasBlockPerRank(algorithm.collective) ? job.ranks() : 1) > max_bytes) continue;
      for (const Route route : kRoutes) {
        for (const int beside : {-1, 0, 1}) {
          runner.Draw(algorithm, [&](Dice& dice, Case& test_case, core::Rule& rule) {
            test_case.elements = bytes / test_case.content->packed_bytes() + beside;
            // Only dense data can take every route.
            if (!dice.OneIn(4)) test_case.spread = Spread::kDense;
            rule.route = route;
            if (dice.OneIn(4)) rule.fragment_bytes = dice.Pick(kLargeFragments);
          });
        }
      }
    }
  }
  return runner.ran();
}

}  // namespace tutti::test
