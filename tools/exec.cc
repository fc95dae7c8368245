#include <cstdlib>

#include "base/error.h"
#include "comm/bootstrap/processes.h"
#include "tools/runtime_files.h"
#include "tools/setting_flags.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

constexpr char kStub[] = "libtutti_preload.so";

void Prepend(const char* variable, std::string entry) {
  const char* others = std::getenv(variable);
  if (others != nullptr && *others != '\0') entry.append(":").append(others);
  setenv(variable, entry.c_str(), 1);
}

// The loader splits LD_PRELOAD at spaces and colons, LD_LIBRARY_PATH at colons and semicolons, and
// neither has a way to quote.
absl::Status Preload(const std::string& path) {
  if (path.find_first_of(" :") == std::string::npos) {
    Prepend("LD_PRELOAD", path);
  } else if (path.find_first_of(";:") == std::string::npos) {
    Prepend("LD_LIBRARY_PATH", path.substr(0, path.rfind('/')));
    Prepend("LD_PRELOAD", kStub);
  } else {
    return Error(Fault::kSystem, "the loader cannot preload " + path +
                                     "; move Tutti to a path without colons and semicolons");
  }
  return absl::OkStatus();
}

int Main(CommandLine& line) {
  SettingFlags flags;
  std::vector<std::string> command;
  line.AddFlag("--shared-heap", "Put large malloc blocks in shared memory.", flags.shared_heap);
  flags.AddTo(line);
  line.AddProgram(command);
  if (const std::optional<int> status = line.Parse()) return *status;

  if (const auto settings = flags.Export(); !settings.ok()) return Fail(settings.status());
  const absl::StatusOr<std::string> stub = FindRuntimeFile(kStub);
  if (!stub.ok()) return Fail(stub.status());
  if (const absl::Status status = Preload(*stub); !status.ok()) return Fail(status);
  return Exec(command);
}

}  // namespace

extern const Subcommand kExec = {
    .name = "exec",
    .summary = "Run an unmodified MPI program with its collectives on Tutti.",
    .examples =
        "  mpirun -n 8 tutti exec ./app input.dat\n"
        "  mpirun -n 8 tutti exec --check python3 train.py\n"
        "  mpirun -n 8 tutti exec --record log ./app",
    .main = Main,
};

}  // namespace tutti::core
