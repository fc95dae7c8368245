// A process that is killed cannot clean up, so the ranks belong to a second one, the supervisor:
//
//   caller --lifeline--> supervisor --PMI-1--> ranks
//
// The caller only relays signals. If it dies, the lifeline closes and the supervisor ends the job.
// If the supervisor dies, the kernel kills the ranks.
#include "bootstrap/local_job.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>

#include "absl/status/statusor.h"
#include "base/error.h"
#include "base/file_descriptor.h"
#include "bootstrap/processes.h"
#include "bootstrap/supervisor.h"

namespace tutti::core {
namespace {

sigset_t RelayedSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    sigaddset(&signals, signal);
  }
  return signals;
}

// The terminal sends these to the ranks as well, since they share the caller's process group.
bool IsFromKeyboard(const signalfd_siginfo& signal) {
  return signal.ssi_code == SI_KERNEL &&
         (signal.ssi_signo == SIGINT || signal.ssi_signo == SIGQUIT);
}

void RelayUntilHangUp(int signals, int lifeline) {
  pollfd sources[] = {{.fd = signals, .events = POLLIN}, {.fd = lifeline, .events = POLLIN}};
  while (sources[1].revents == 0) {
    poll(sources, std::size(sources), -1);
    for (signalfd_siginfo signal; read(signals, &signal, sizeof(signal)) > 0;) {
      const auto number = static_cast<uint8_t>(signal.ssi_signo);
      if (!IsFromKeyboard(signal)) send(lifeline, &number, 1, MSG_NOSIGNAL);
    }
  }
}

absl::StatusOr<int> RunUnderSupervisor(const LocalJob& job, const sigset_t& relayed,
                                       const sigset_t& rank_mask) {
  const FileDescriptor signals(signalfd(-1, &relayed, SFD_CLOEXEC | SFD_NONBLOCK));
  int ends[2];
  if (!signals || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return ErrnoError("cannot start the job");
  }
  const FileDescriptor lifeline(ends[0]);
  const pid_t supervisor = fork();
  if (supervisor == 0) {
    close(lifeline.get());
    _exit(KeepJob(job, ends[1], rank_mask));
  }
  close(ends[1]);
  if (supervisor < 0) return ErrnoError("cannot start the job");

  RelayUntilHangUp(signals.get(), lifeline.get());
  int wait_status = 0;
  TEMP_FAILURE_RETRY(waitpid(supervisor, &wait_status, 0));
  if (WIFSIGNALED(wait_status)) Notify("the ranks' parent process " + DescribeEnd(wait_status));
  return ExitStatusOf(wait_status);
}

}  // namespace

int RunLocalJob(const LocalJob& job) {
  std::signal(SIGCHLD, SIG_DFL);  // If it came to us ignored, exit statuses would be lost.
  const sigset_t relayed = RelayedSignals();
  sigset_t original_mask;
  pthread_sigmask(SIG_BLOCK, &relayed, &original_mask);
  const absl::StatusOr<int> status = RunUnderSupervisor(job, relayed, original_mask);
  pthread_sigmask(SIG_SETMASK, &original_mask, nullptr);
  if (!status.ok()) Notify(MessageOf(status.status()));
  return status.value_or(EXIT_FAILURE);
}

}  // namespace tutti::core
