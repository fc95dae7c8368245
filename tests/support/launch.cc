#include "tests/support/launch.h"

namespace tutti::test {
namespace {

Command PrefixOf(Launcher launcher) {
  if (launcher == Launcher::kTutti) return {.words = {kTutti, "run"}};
  if (launcher == Launcher::kMpich) {
    return {.words = {"mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"}};
  }
  return {.words = {"mpirun.openmpi", "--oversubscribe"},
          .environment = {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                          "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"}};
}

template <class T>
void Prepend(std::vector<T>& list, const std::vector<T>& front) {
  list.insert(list.begin(), front.begin(), front.end());
}

}  // namespace

bool IsInstalled(Launcher launcher) {
  const std::string program = PrefixOf(launcher).words[0];
  return RunCommand({.words = {"sh", "-c", "command -v " + program}}).status == 0;
}

Command Under(Launcher launcher, int ranks, Command command) {
  const Command prefix = PrefixOf(launcher);
  Prepend(command.words, {"-n", std::to_string(ranks)});
  Prepend(command.words, prefix.words);
  Prepend(command.environment, prefix.environment);
  return command;
}

}  // namespace tutti::test
