#include <cstdlib>

#include "base/error.h"
#include "bootstrap/processes.h"
#include "tools/runtime_files.h"
#include "tools/setting_flags.h"
#include "tools/subcommand.h"

namespace tutti::core {
namespace {

void Prepend(const char* variable, std::string entry) {
  const char* others = std::getenv(variable);
  if (others != nullptr && *others != '\0') entry.append(":").append(others);
  setenv(variable, entry.c_str(), 1);
}

// The loader splits LD_PRELOAD at spaces and colons, LD_LIBRARY_PATH at colons and semicolons, and
// neither has a way to quote.
absl::Status Preload(const std::string& library) {
  const absl::StatusOr<std::string> found = FindRuntimeFile(library);
  if (!found.ok()) return found.status();
  const std::string& path = *found;
  if (path.find_first_of(" :") == std::string::npos) {
    Prepend("LD_PRELOAD", path);
  } else if (path.find_first_of(";:") == std::string::npos) {
    Prepend("LD_LIBRARY_PATH", path.substr(0, path.rfind('/')));
    Prepend("LD_PRELOAD", library);
  } else {
    return Error(Fault::kSystem, "the loader cannot preload " + path +
                                     "; move Tutti to a path without colons and semicolons");
  }
  return absl::OkStatus();
}

int ExecMain(CommandLine& line) {
  SettingFlags flags;
  std::vector<std::string> command;
  line.AddFlag("--shared-heap", "Put large malloc blocks in shared memory.", flags.shared_heap);
  line.AddFlag("--compare",
               "Give collectives to Tutti and to the MPI in turn, and print both times.",
               flags.compare);
  flags.AddTo(line);
  line.AddProgram(command);
  if (const std::optional<int> status = line.Parse()) return *status;

  const absl::StatusOr<Settings> settings = flags.Export();
  if (!settings.ok()) return Fail(settings.status());
  // The preloaded library says this too, but a program's own __asan_default_options would win.
  Prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
  absl::Status status = Preload("libtutti_preload.so");
  if (settings->shared_heap) status.Update(Preload("libtutti_heap.so"));
  return status.ok() ? Exec(command) : Fail(status);
}

}  // namespace

extern const Subcommand kExec = {
    .name = "exec",
    .summary = "Run an unmodified MPI program with its collectives on Tutti.",
    .examples =
        "  mpirun -n 8 tutti exec ./app input.dat\n"
        "  mpirun -n 8 tutti exec --compare --profile-html report.html ./app\n"
        "  mpirun -n 8 tutti exec --shared-heap ./app\n"
        "  mpirun -n 8 tutti exec --check python3 train.py\n"
        "  mpirun -n 8 tutti exec --record log ./app",
    .run = ExecMain,
};

}  // namespace tutti::core
