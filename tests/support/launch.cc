#include "tests/support/launch.h"

#include <cstdlib>

namespace tutti::test {
namespace {

Command LaunchCommand(Launcher launcher) {
  if (launcher == Launcher::kTutti) return {.words = {kTutti, "run"}};
  Command command = {.words = {"mpirun.openmpi", "--oversubscribe"},
                     .environment = {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                                     "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"}};
  if (launcher == Launcher::kMpich || launcher == Launcher::kMpich5) {
    command = {.words = {"mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"},
               .environment = {"MPIR_CVAR_CH4_NETMOD=ucx"}};
  }
  if (const std::string prefix = PrefixOf(launcher); !prefix.empty()) {
    command.words[0] = prefix + "/bin/mpirun";
    command.environment.push_back("LD_LIBRARY_PATH=" + prefix + "/lib");
    command.environment.push_back("HOME=" + prefix);  // Open MPI 5 insists on one.
  }
  return command;
}

template <class T>
void Prepend(std::vector<T>& list, const std::vector<T>& front) {
  list.insert(list.begin(), front.begin(), front.end());
}

}  // namespace

std::string PrefixOf(Launcher launcher) {
  if (launcher != Launcher::kOpenMpi5 && launcher != Launcher::kMpich5) return "";
  const char* folder = std::getenv("NEWER_MPIS");
  return std::string(folder == nullptr ? "" : folder) +
         (launcher == Launcher::kMpich5 ? "/mpich5" : "/openmpi5");
}

bool IsInstalled(Launcher launcher) {
  const std::string program = LaunchCommand(launcher).words[0];
  return RunCommand({.words = {"sh", "-c", "command -v " + program}}).status == 0;
}

Command Under(Launcher launcher, int ranks, Command command) {
  const Command prefix = LaunchCommand(launcher);
  Prepend(command.words, {"-n", std::to_string(ranks)});
  Prepend(command.words, prefix.words);
  Prepend(command.environment, prefix.environment);
  return command;
}

}  // namespace tutti::test
