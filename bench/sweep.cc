#include "bench/sweep.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bench/engine_contender.h"
#include "bench/measure.h"
#include "coll/ml/tuning/rule_file.h"
#include "coll/ml/tuning/selection.h"

namespace tutti::core {
namespace {

struct Lineup {
  std::vector<int> members;
  std::vector<Case> cases;
};

absl::StatusOr<std::vector<Lineup>> LineupsOf(const Plan& plan, const Layout& layout) {
  const int job_size = layout.ranks();
  const Tree tree(layout.Places(), Hierarchy::kAll);
  std::vector<Lineup> lineups;
  for (const int count : plan.rank_counts.empty() ? std::vector{job_size} : plan.rank_counts) {
    if (count > job_size) {
      return Error(Fault::kArgument, absl::StrCat("--ranks: ", count, " is more than the ",
                                                  job_size, " that the launcher started"));
    }
    for (const Placement placement : plan.placements) {
      std::vector<int> members = PickRanks(tree, count, placement);
      if (!lineups.empty() && lineups.back().members == members) continue;
      std::vector<Case> cases = CasesOf(plan, ShapeOf(layout, CompactList(members)), placement);
      lineups.push_back({std::move(members), std::move(cases)});
    }
  }
  return lineups;
}

// The most that a rank's two buffers may take: its share of half the host's memory, and no more
// items than MPI can count. Collective.
absl::StatusOr<size_t> BufferLimit(Engine& engine) {
  const int64_t neighbours = std::ssize(engine.layout().NeighboursOf(engine.world().rank()));
  const int64_t share = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2 / neighbours;
  double negated = -static_cast<double>(std::min<int64_t>(share, INT32_MAX * sizeof(Item)));
  if (absl::Status status = TakeLargest(engine.world(), {&negated, 1}); !status.ok()) return status;
  return static_cast<size_t>(-negated);
}

absl::Status CheckSizes(std::span<const Lineup> lineups, Engine& engine) {
  const absl::StatusOr<size_t> limit = BufferLimit(engine);
  if (!limit.ok()) return limit.status();
  for (const Lineup& lineup : lineups) {
    for (const Case& what : lineup.cases) {
      const size_t need = what.input_bytes() + what.output_bytes();
      if (need <= *limit) continue;
      return Error(Fault::kArgument,
                   absl::StrCat("--size: ", NameOf(what.collective), " of ", FormatSize(what.bytes),
                                " needs ", need >> 20, " MiB on each rank, and the limit here is ",
                                *limit >> 20, " MiB"));
    }
  }
  return absl::OkStatus();
}

// Choices with equal effects on a call share one measurement.
using Effect = std::tuple<const Algorithm*, Hierarchy, Route, size_t, std::optional<Scope>,
                          std::optional<LevelAlgorithm>, std::optional<int>>;

Effect EffectOf(const Row& row) {
  const Choice& choice = row.choice;
  const size_t bytes =
      row.what.bytes * (choice.algorithm->cut == Cut::kAllBlocks ? row.what.shape.ranks : 1);
  const LevelRule level = choice.algorithm->in_stages ? row.level : LevelRule();
  return {choice.algorithm, choice.hierarchy, choice.route, std::min(choice.fragment_bytes, bytes),
          level.scope,      level.algorithm,  level.radix};
}

class Runner {
 public:
  Runner(Engine& engine, const Sweep& sweep, std::vector<Rule> tuning)
      : engine_(engine), sweep_(sweep), tuning_(std::move(tuning)) {}

  absl::StatusOr<std::vector<Row>> Run(std::span<const Lineup> lineups) && {
    for (const Lineup& lineup : lineups) all_cases_ += lineup.cases.size();
    for (const Lineup& lineup : lineups) {
      double failed = 0;
      absl::Status status = RunLineup(lineup);
      if (!status.ok()) failed = 1;
      status.Update(TakeLargest(engine_.world(), {&failed, 1}));
      if (!status.ok()) return status;
      if (failed != 0) return Error(Fault::kPeerFailed, "the sweep failed on another rank");
    }
    return std::move(rows_);
  }

 private:
  absl::Status RunLineup(const Lineup& lineup) {
    const std::unique_ptr<Contender> mpi =
        sweep_.mpi == nullptr ? nullptr : sweep_.mpi->FormTeam(lineup.members);
    std::unique_ptr<Communicator> team = Join(lineup.members);
    if (team == nullptr) return absl::OkStatus();
    absl::Status status;
    for (const Case& what : lineup.cases) {
      sweep_.report_progress(what, cases_done_++, all_cases_);
      const bool compares = mpi != nullptr && mpi->Offers(what.collective, what.form);
      status = RunCase(*team, what, compares ? mpi.get() : nullptr);
      if (!status.ok()) break;
    }
    const EngineGuard guard(engine_.scheduler());
    team.reset();
    return status;
  }

  std::unique_ptr<Communicator> Join(std::span<const int> members) {
    const EngineGuard guard(engine_.scheduler());
    const uint64_t context = engine_.world().DeriveContextId();
    if (!std::ranges::binary_search(members, engine_.world().rank())) return nullptr;
    return engine_.Adopt(CompactList(members), context);
  }

  // Fails on all members or on none.
  absl::StatusOr<Workload> MakeWorkload(Communicator& team, const Case& what) {
    absl::StatusOr<Workload> workload =
        Workload::Make(what, team.rank(), engine_.shared_heap().get());
    double failed = workload.ok() ? 0 : 1;
    if (absl::Status status = TakeLargest(team, {&failed, 1}); !status.ok()) return status;
    if (failed != 0 && workload.ok()) return Error(Fault::kLimit, "a rank has too little memory");
    return workload;
  }

  absl::Status RunCase(Communicator& team, const Case& what, Contender* mpi) {
    absl::StatusOr<Workload> workload = MakeWorkload(team, what);
    if (!workload.ok()) return workload.status();

    std::vector<Row> rows;
    std::deque<EngineContender> engines;
    std::vector<Contender*> contenders;
    std::map<Effect, size_t> contender_for;
    for (const Rule& variant : VariantsOf(sweep_.plan, what.collective)) {
      std::vector<Rule> rules = tuning_;
      rules.insert(rules.begin(), variant);
      const Choice choice = SelectAhead(rules, what.collective, what.bytes, what.shape,
                                        engine_.settings().reproducible)
                                .choice;
      rows.push_back(
          {.what = what, .variant = variant.origin, .choice = choice, .level = variant.level});
      if (contender_for.emplace(EffectOf(rows.back()), contenders.size()).second) {
        contenders.push_back(&engines.emplace_back(team, std::move(rules)));
      }
    }
    if (mpi != nullptr) contenders.push_back(mpi);

    const auto timings = MeasureSideBySide(team, *workload, contenders, sweep_.rounds);
    absl::Status status = timings.status();
    for (const EngineContender& engine : engines) status.Update(engine.first_error());
    if (!status.ok() || team.rank() != 0) return status;
    for (Row& row : rows) {
      row.tutti = (*timings)[contender_for[EffectOf(row)]];
      if (mpi != nullptr) row.mpi = timings->back();
      rows_.push_back(std::move(row));
    }
    return absl::OkStatus();
  }

  Engine& engine_;
  const Sweep& sweep_;
  const std::vector<Rule> tuning_;  // The user's, which count as part of the default.
  size_t all_cases_ = 0;
  size_t cases_done_ = 0;
  std::vector<Row> rows_;
};

}  // namespace

absl::StatusOr<std::vector<Row>> RunSweep(Engine& engine, const Sweep& sweep) {
  absl::StatusOr<std::vector<Rule>> tuning = ReadTuning(engine.settings());
  if (!tuning.ok()) return tuning.status();
  {
    // Between samples all ranks use the built-in rules, whether they took part or not.
    const EngineGuard guard(engine.scheduler());
    engine.collectives().SetTuning({});
  }
  const absl::StatusOr<std::vector<Lineup>> lineups = LineupsOf(sweep.plan, engine.layout());
  if (!lineups.ok()) return lineups.status();
  if (absl::Status status = CheckSizes(*lineups, engine); !status.ok()) return status;
  return Runner(engine, sweep, *std::move(tuning)).Run(*lineups);
}

}  // namespace tutti::core
