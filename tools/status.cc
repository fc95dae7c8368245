#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/error.h"
#include "diagnostics/status/status_client.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

int StatusMain(CommandLine& line) {
  std::optional<int> pid;
  line.AddNumber(
      {"PID", "", "A rank or its launcher. By default, your ranks on this host; for root, all."},
      pid, 1);
  if (const std::optional<int> status = line.Parse()) return *status;

  const absl::StatusOr<std::vector<RankSocket>> ranks = FindRanks(pid);
  if (!ranks.ok()) return Fail(ranks.status());
  if (ranks->empty()) {
    Notify(pid ? absl::StrCat("neither process ", *pid, " nor any under it runs Tutti")
               : "none of your processes on this host runs Tutti");
    return EXIT_FAILURE;
  }
  int status = EXIT_SUCCESS;
  const std::vector<absl::StatusOr<std::string>> answers = AskRanks(*ranks);
  for (size_t i = 0; i < answers.size(); ++i) {
    if (answers[i].ok()) {
      absl::PrintF("process %d: %s", (*ranks)[i].pid, *answers[i]);
    } else {
      status = Fail(answers[i].status());
    }
  }
  return status;
}

}  // namespace

extern const Subcommand kStatus = {
    .name = "status",
    .summary = "Show what the ranks of a running job are waiting for.",
    .examples =
        "  tutti status\n"
        "  tutti status $(pgrep -n mpirun)",
    .run = StatusMain,
};

}  // namespace tutti::core
