#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "base/read_file.h"
#include "base/site_file.h"
#include "bench/html.h"
#include "bench/json.h"
#include "bench/load_mpi.h"
#include "bench/machine.h"
#include "bench/plots.h"
#include "bench/sweep.h"
#include "bench/table.h"
#include "bootstrap/launcher.h"
#include "bootstrap/local_job.h"
#include "bootstrap/startup.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/report/columns.h"
#include "diagnostics/report/output_file.h"
#include "tools/default_ranks.h"
#include "tools/runtime_files.h"
#include "tools/subcommand.h"
#include "tools/version.h"
#include "topo/draw.h"

namespace tutti::core {
namespace {

constexpr int kDefaultRounds = 11;
constexpr int kMaxRounds = 10000;

struct Output {
  CommandLine::Spec option;
  std::string (*format)(const Results& results);
  std::string path;  // Empty if it is not wanted.
};

struct Options {
  PlanWords words;
  std::optional<int> rounds;
  std::string mpi;
  std::string like;
  std::vector<Output> outputs = {
      {{"--csv", "FILE", "Write the rows as CSV."}, FormatCsv},
      {{"--json", "FILE", "Write the rows and the machine as JSON, for `tutti tune`."}, FormatJson},
      {{"--html", "FILE", "Write a report with charts, as one page."}, FormatHtml},
      {{"--svg", "FILE", "Write the latency charts as an image."}, FormatSvg},
  };
};

void Declare(CommandLine& line, Options& options) {
  PlanWords& words = options.words;
  line.AddList({"-c,--collective", "LIST", "Default: bcast,allreduce."}, words.collectives);
  line.AddList({"--form", "LIST", "blocking, nonblocking (default), persistent."}, words.forms);
  line.AddList({"-s,--size", "LIST", "Bytes; 8..1m doubles. Default: seven from 8 to 2m."},
               words.sizes);
  line.AddText({"--like", "FILE", "Take those three from what --profile-json wrote."},
               options.like);
  line.AddList({"--data", "LIST", "warm, fresh (written and read each time). Default: both."},
               words.data);
  line.AddList({"--memory", "LIST", "private (default), shared."}, words.memories);
  line.AddList({"-n,--ranks", "LIST", "Default: all of the launcher's, or one a core."},
               words.rank_counts);
  line.AddList({"--placement", "LIST", "Which ranks, if not all: packed (default), spread."},
               words.placements);
  line.AddList({"--algorithm", "LIST", "Also measure these, beside Tutti's own choice."},
               words.algorithms);
  line.AddList({"--hierarchy", "LIST", "Likewise: flat, hosts, all."}, words.hierarchies);
  line.AddList({"--route", "LIST", "Likewise: auto, staged, single_copy."}, words.routes);
  line.AddList({"--fragment", "LIST", "Likewise: fragment sizes."}, words.fragment_sizes);
  line.AddList(
      {"--level-algorithm", "LIST", "Likewise: tree, chain, slices, which all mean stages."},
      words.level_algorithms);
  line.AddList({"--radix", "LIST", "Likewise: how many hosts meet in one round."}, words.radices);
  line.AddList({"--level", "LIST", "Apply those two to a level; only network has a radix."},
               words.levels);
  line.AddText({"--mpi", "LIBRARY", "Also time the launcher's MPI: openmpi, mpich or a path."},
               options.mpi);
  line.AddNumber({"--rounds", "N", "Samples of each case. Default: 11."}, options.rounds, 1,
                 kMaxRounds);
  for (Output& output : options.outputs) line.AddText(output.option, output.path);
}

absl::Status CheckOutputs(std::span<const Output> outputs) {
  for (const Output& output : outputs) {
    if (absl::Status status = CheckWritable(output.path); !status.ok()) return status;
    for (const Output& earlier : std::span(outputs.data(), &output)) {
      if (!IsSameFile(earlier.path, output.path)) continue;
      return Error(Fault::kArgument, absl::StrFormat("%s and %s name the same file",
                                                     earlier.option.names, output.option.names));
    }
  }
  return absl::OkStatus();
}

void ShowProgress(const std::string& text) {
  constexpr int kWidth = 72;
  if (isatty(STDERR_FILENO) != 0) absl::FPrintF(stderr, "\r%-*s\r", kWidth, text);
}

// Files come first, since a closed pipe would end the process.
int Publish(const Results& results, std::span<const Output> outputs) {
  absl::Status failure;
  for (const Output& output : outputs)
    failure.Update(WriteFile(output.path, output.format(results)));
  std::fputs(FormatTable(results).c_str(), stdout);
  if (!failure.ok()) {
    std::fputs(FormatJson(results).c_str(), stdout);
    return Fail(Error(Fault::kSystem, MessageOf(failure) + "; the JSON went to standard output"));
  }
  if (std::ranges::all_of(results.rows, [](const Row& row) { return row.tutti.correct; })) {
    return EXIT_SUCCESS;
  }
  return Fail(Error(Fault::kMismatch, "some results were wrong; the table marks them"));
}

Results Introduce(const Engine& engine, const Sweep& sweep) {
  Results results = {UtcNow(), DescribeMachine(engine.settings(), engine.layout()), sweep.rounds};
  Machine& machine = results.machine;
  machine.software = absl::StrSplit(DescribeVersions(), '\n', absl::SkipEmpty());
  if (sweep.mpi != nullptr) machine.mpi = sweep.mpi->Version();
  absl::PrintF("%s%s%s on %s\n%s", machine.software[0], machine.mpi.empty() ? "" : " beside ",
               machine.mpi, machine.processor,
               DrawTree(Tree(machine.places, Hierarchy::kAll), machine.places, machine.host_names));
  std::fflush(stdout);
  return results;
}

// Rank 0 speaks for the job. The others leave a common failure to it, and end quietly.
int RunAsRank(OutOfBand& job, Sweep sweep, std::span<const Output> outputs) {
  const bool speaks = job.rank() == 0;
  const auto fail = [speaks](const absl::Status& error) {
    return speaks ? Fail(error) : EXIT_SUCCESS;
  };
  absl::Status status = job.FailTogether(speaks ? CheckOutputs(outputs) : absl::OkStatus());
  if (!status.ok()) return fail(status);
  absl::StatusOr<std::unique_ptr<Engine>> engine = StartEngine(job, Threading::kSerialized);
  if (!engine.ok()) return fail(engine.status());

  Results results = speaks ? Introduce(**engine, sweep) : Results();
  sweep.report_progress = [speaks](const Case& next, size_t done, size_t all) {
    if (!speaks) return;
    ShowProgress(absl::StrFormat("case %d of %d: %s, %s", done + 1, all, NameOf(next.collective),
                                 FormatSize(next.bytes)));
  };
  absl::StatusOr<std::vector<Row>> rows = RunSweep(**engine, sweep);
  if (speaks) ShowProgress("");
  int exit_status = rows.ok() ? EXIT_SUCCESS : fail(rows.status());
  if (rows.ok() && speaks) {
    results.rows = std::move(*rows);
    exit_status = Publish(results, outputs);
    std::fflush(stdout);
  }
  status = StopEngine(*std::move(engine));
  return status.ok() || !rows.ok() ? exit_status : Fail(status);
}

// Spreading ranks takes a job that covers the host, with some ranks idle.
absl::StatusOr<int> LocalJobSize(const Plan& plan) {
  const absl::StatusOr<Settings> settings = LoadSettings();
  if (!settings.ok()) return settings.status();
  const absl::StatusOr<int> full = DefaultRanks(*settings);
  if (!full.ok()) return full;
  if (plan.rank_counts.empty()) return settings->node_map.empty() ? std::max(*full, 2) : *full;
  const int most = plan.rank_counts.back();
  if (most > kMaxLocalRanks) {
    return Error(Fault::kArgument,
                 absl::StrFormat("--ranks: at most %d on one host", kMaxLocalRanks));
  }
  const bool fills =
      std::ranges::count(plan.placements, Placement::kSpread) != 0 || !settings->node_map.empty();
  return fills ? std::max(most, *full) : most;
}

int RunCopiesOfThisCommand(int ranks) {
  const absl::StatusOr<std::string> program = FindThisCommand();
  if (!program.ok()) return Fail(program.status());
  absl::StatusOr<std::string> words = ReadSmallFile("/proc/self/cmdline");
  if (!words.ok()) return Fail(words.status());
  words->pop_back();
  LocalJob job = {ranks, absl::StrSplit(*words, absl::ByChar('\0'))};
  job.command[0] = *program;
  return RunLocalJob(job);
}

int RunBesideMpi(Sweep sweep, const Options& options, const CommandLine& line) {
  const auto mpi = LoadNativeMpi(options.mpi, FindRuntimeFile);
  if (!mpi.ok()) return Fail(mpi.status());
  if ((*mpi)->size() == 1) {
    return line.Refuse("--mpi needs two or more ranks, started by that MPI's own launcher");
  }
  sweep.mpi = mpi->get();
  return RunAsRank(**mpi, std::move(sweep), options.outputs);
}

int BenchMain(CommandLine& line) {
  Options options;
  Declare(line, options);
  if (const std::optional<int> status = line.Parse()) return *status;
  std::erase_if(options.outputs, [](const Output& output) { return output.path.empty(); });
  const absl::StatusOr<Profile> profile =
      options.like.empty() ? Profile() : ReadProfile(options.like);
  if (!profile.ok()) return Fail(profile.status());
  for (const Output& output : options.outputs) {
    if (!options.like.empty() && IsSameFile(options.like, output.path))
      return line.Refuse("the sweep would overwrite the profile");
  }
  const absl::StatusOr<Plan> plan =
      options.like.empty() ? ParsePlan(options.words) : PlanLike(*profile, options.words);
  if (!plan.ok()) return line.Refuse(MessageOf(plan.status()));
  if (plan->collectives == std::vector{Collective::kBarrier} &&
      std::ranges::count(options.outputs, &FormatSvg, &Output::format) != 0) {
    return line.Refuse("--svg plots over sizes, and a barrier has none");
  }
  const Sweep sweep = {*plan, options.rounds.value_or(kDefaultRounds)};
  if (!options.mpi.empty()) return RunBesideMpi(sweep, options, line);

  const absl::StatusOr<std::unique_ptr<OutOfBand>> job = ConnectToLauncher();
  if (!job.ok()) return Fail(job.status());
  if ((*job)->size() > 1) return RunAsRank(**job, sweep, options.outputs);
  const absl::StatusOr<int> ranks = LocalJobSize(*plan);
  if (!ranks.ok()) return Fail(ranks.status());
  if (absl::Status status = CheckOutputs(options.outputs); !status.ok()) return Fail(status);
  return *ranks == 1 ? RunAsRank(**job, sweep, options.outputs) : RunCopiesOfThisCommand(*ranks);
}

}  // namespace

extern const Subcommand kBench = {
    .name = "bench",
    .summary = "Time and verify collectives, on ranks of its own or under a launcher.",
    .examples =
        "  tutti bench\n"
        "  tutti bench -c allreduce,alltoall -s 8..1m -n 2..16 --html report.html\n"
        "  tutti bench --algorithm each --route each --json sweep.json\n"
        "  mpirun -n 64 tutti bench --mpi openmpi --form each\n"
        "In a list of names, `each` stands for all of them.",
    .run = BenchMain,
};

}  // namespace tutti::core
