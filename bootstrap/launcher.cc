#include "bootstrap/launcher.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <atomic>
#include <cstdlib>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bootstrap/pmi_client.h"
#include "bootstrap/pmix_client.h"

namespace tutti::core {
namespace {

// Where launchers state the number of ranks. SLURM_NTASKS is not among them: a batch script has
// it too, and a program that the script runs directly is alone.
constexpr const char* kSizeVariables[] = {"PMI_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_SIZE",
                                          "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"};

class LoneRank final : public OutOfBand {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool /*reads*/) override {
    return summarize({&mine, 1});
  }
};

std::optional<int> NumberIn(const char* variable) {
  const char* text = std::getenv(variable);
  int number = 0;
  if (text == nullptr || !absl::SimpleAtoi(text, &number)) return std::nullopt;
  return number;
}

// PMI_FD may be left over from an outer launcher, whose socket has since been closed.
std::optional<int> PmiSocket() {
  const std::optional<int> number = NumberIn("PMI_FD");
  struct stat file = {};
  if (!number || fstat(*number, &file) != 0 || !S_ISSOCK(file.st_mode)) return std::nullopt;
  return number;
}

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectThrough(int socket) {
  const int rank = NumberIn("PMI_RANK").value_or(-1);
  const int size = NumberIn("PMI_SIZE").value_or(0);
  if (rank < 0 || rank >= size) {
    return Error(Fault::kSetting,
                 "PMI_FD is set, so PMI_RANK and PMI_SIZE must be numbers with 0 <= rank < size");
  }
  fcntl(socket, F_SETFD, FD_CLOEXEC);  // A child process must not speak as this rank.
  // A copy, because an MPI in this process uses and closes the original.
  return ConnectToPmi(FileDescriptor(fcntl(socket, F_DUPFD_CLOEXEC, 0)), rank, size);
}

// Several copies that each took themselves for the whole job would give wrong results silently.
absl::StatusOr<std::unique_ptr<OutOfBand>> StandAlone() {
  for (const char* variable : kSizeVariables) {
    if (const int size = NumberIn(variable).value_or(1); size > 1) {
      return Error(Fault::kSetting,
                   absl::StrCat(variable, "=", size,
                                " says that this is one of several ranks, but the launcher offers "
                                "neither PMIx (PMIX_RANK) nor PMI-1 (PMI_FD or PMI_PORT); use "
                                "`tutti run`, mpirun or `srun --mpi=pmix`"));
    }
  }
  return std::make_unique<LoneRank>();
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutOfBand>> ConnectToLauncher() {
  static std::atomic<bool> joined = false;
  const std::optional<int> socket = PmiSocket();
  const char* port = std::getenv("PMI_PORT");
  const std::optional<int> id = port != nullptr ? NumberIn("PMI_ID") : std::nullopt;
  if (!joined && !socket && !id && std::getenv("PMIX_RANK") == nullptr) return StandAlone();
  if (joined.exchange(true)) {
    return Error(Fault::kLimit, "a process can join its launcher's job only once");
  }
  // PMI-1 comes first: Hydra's ranks inherit PMIX_RANK when srun starts its proxies.
  if (socket) return ConnectThrough(*socket);
  return id ? ConnectToPmiPort(port, *id) : ConnectToPmix();
}

}  // namespace tutti::core
