#include "bootstrap/processes.h"

#include <dirent.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

constexpr int kSignalStatusBase = 128;

// waitid tells our children from everybody else's processes.
std::vector<pid_t> Children() {
  std::vector<pid_t> children;
  DIR* processes = opendir("/proc");
  if (processes == nullptr) return children;
  while (const dirent* entry = readdir(processes)) {
    pid_t pid = 0;
    siginfo_t ignored;
    if (absl::SimpleAtoi(entry->d_name, &pid) &&
        waitid(P_PID, pid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0) {
      children.push_back(pid);
    }
  }
  closedir(processes);
  return children;
}

}  // namespace

int Exec(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());

  const int cause = errno;
  const std::string& program = command[0];
  std::string message = absl::StrCat("cannot run ", program, ": ", std::strerror(cause));
  if (cause == ENOENT && program.find('/') == std::string::npos && access(words[0], X_OK) == 0) {
    absl::StrAppend(&message, "; for the one in this folder, write ./", program);
  }
  Notify(message);
  return cause == ENOENT ? kExitNotFound : kExitCannotRun;
}

int ExitStatusOf(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status)
                                : kSignalStatusBase + WTERMSIG(wait_status);
}

std::string DescribeEnd(int wait_status) {
  if (WIFEXITED(wait_status)) return absl::StrCat("exited with status ", WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  return absl::StrCat("was killed by signal ", signal, " (", strsignal(signal), ")");
}

void KillDescendants() {
  while (true) {
    std::vector<pid_t> killed;
    for (const pid_t child : Children()) {
      if (kill(child, SIGKILL) == 0) killed.push_back(child);
    }
    if (killed.empty()) return;
    for (const pid_t child : killed) waitpid(child, nullptr, 0);
  }
}

}  // namespace tutti::core
