#include "bootstrap/local_job.h"
#include "tools/setting_flags.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

int RunMain(CommandLine& line) {
  std::optional<int> ranks;
  SettingFlags flags;
  LocalJob job;
  line.AddNumber({"-n,--ranks", "N",
                  "How many ranks to start; required. If they fit, each is bound to a core."},
                 ranks, 1, kMaxLocalRanks);
  line.AddFlag("--keep-going", "Let the other ranks go on when one is killed or crashes.",
               job.keep_going);
  flags.AddTo(line);
  line.AddProgram(job.command);
  if (const std::optional<int> status = line.Parse()) return *status;

  const absl::StatusOr<Settings> settings = flags.Export();
  if (!settings.ok()) return Fail(settings.status());
  if (settings->replay_rank) ranks = 1;  // The log stands in for all the others.
  if (!ranks) return line.Refuse("give the number of ranks with -n N");
  job.ranks = *ranks;
  return RunLocalJob(job);
}

}  // namespace

extern const Subcommand kRun = {
    .name = "run",
    .summary = "Start the ranks of a program on this host.",
    .examples =
        "  tutti run -n 4 ./program input.dat\n"
        "  tutti run -n 4 --record log --payloads ./program\n"
        "  tutti run --replay log --rank 2 gdb ./program",
    .run = RunMain,
};

}  // namespace tutti::core
