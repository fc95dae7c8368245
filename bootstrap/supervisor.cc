#include "bootstrap/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>

#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/error.h"
#include "bootstrap/pmi_server.h"
#include "bootstrap/processes.h"
#include "topo/survey.h"

namespace tutti::core {
namespace {

// After a failure, for the other ranks to notice it and report.
constexpr std::chrono::seconds kGrace{5};
// Before SIGKILL: for ranks after SIGTERM, and for what the ranks leave behind, such as a `tee`.
constexpr std::chrono::seconds kLastMoment{1};
constexpr Instant kNever = Instant::max();

class Supervisor {
 public:
  Supervisor(const LocalJob& job, int lifeline, const sigset_t& rank_mask)
      : job_(job), lifeline_(lifeline), rank_mask_(rank_mask), server_(job.ranks) {}

  int Run();

 private:
  absl::Status TakeOverProcess();
  absl::Status StartRanks();
  absl::Status StartRank(int rank, const CpuList& cpus);
  int BecomeRank(int rank, const CpuList& cpus, int pmi_socket, pid_t supervisor) const;

  void HandleEvents();
  void Serve(int rank);
  void RelaySignal();
  void ReapChildren();
  void NoteExit(pid_t pid, int wait_status);
  void NoteFailure(int rank, int status, const std::string& how);
  void AskRanksToEnd();
  void SignalRanks(int signal) const;
  void EndWithin(Duration time) { kill_at_ = std::min(kill_at_, Clock::now() + time); }
  int MillisecondsToDeadline() const;

  const LocalJob& job_;
  int lifeline_;
  sigset_t rank_mask_;
  rlimit rank_file_limit_{};
  PmiServer server_;
  FileDescriptor child_signals_;
  std::map<pid_t, int> living_ranks_;
  int lost_ranks_ = 0;
  int status_ = EXIT_SUCCESS;
  Instant terminate_at_ = kNever;
  Instant kill_at_ = kNever;
};

int Supervisor::Run() {
  absl::Status started = TakeOverProcess();
  if (started.ok()) started = StartRanks();
  if (!started.ok()) {
    Notify(MessageOf(started));
    status_ = EXIT_FAILURE;
  }
  if (status_ == EXIT_SUCCESS) {
    setpgid(0, 0);  // So as to survive a SIGKILL to the caller's group, and clean up after it.
    while (Clock::now() < kill_at_) HandleEvents();
  }
  KillDescendants();
  return status_;
}

absl::Status Supervisor::TakeOverProcess() {
  prctl(PR_SET_NAME, "rank-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);

  getrlimit(RLIMIT_NOFILE, &rank_file_limit_);  // Each rank costs a socket here.
  const rlimit highest = {rank_file_limit_.rlim_max, rank_file_limit_.rlim_max};
  setrlimit(RLIMIT_NOFILE, &highest);

  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  child_signals_ = FileDescriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
  return child_signals_ ? absl::OkStatus() : ErrnoError("cannot start the job");
}

absl::Status Supervisor::StartRanks() {
  const absl::StatusOr<std::vector<CpuList>> bindings = LocalBindings(job_.ranks);
  if (!bindings.ok()) return bindings.status();
  for (int rank = 0; rank < job_.ranks && status_ == EXIT_SUCCESS; ++rank) {
    if (absl::Status status = StartRank(rank, (*bindings)[rank]); !status.ok()) return status;
  }
  return absl::OkStatus();
}

// Waits for the exec, so that a missing program is reported once and not by every rank.
absl::Status Supervisor::StartRank(int rank, const CpuList& cpus) {
  const absl::StatusOr<FileDescriptor> pmi_socket = server_.Connect(rank);
  if (!pmi_socket.ok()) return pmi_socket.status();
  const std::string action = absl::StrCat("cannot start rank ", rank);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoError(action);
  const FileDescriptor exec_failure(ends[0]);

  const pid_t supervisor = getpid();
  const pid_t pid = fork();
  if (pid == 0) {
    const int status = BecomeRank(rank, cpus, pmi_socket->get(), supervisor);
    std::ignore = write(ends[1], &status, sizeof(status));
    _exit(status);
  }
  close(ends[1]);
  if (pid < 0) return ErrnoError(action);
  living_ranks_[pid] = rank;
  std::ignore = read(exec_failure.get(), &status_, sizeof(status_));
  return absl::OkStatus();
}

// Returns only if the program cannot be run.
int Supervisor::BecomeRank(int rank, const CpuList& cpus, int pmi_socket, pid_t supervisor) const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) return EXIT_FAILURE;

  if (const absl::Status bound = BindTo(cpus); !bound.ok()) {
    Notify(absl::StrCat("warning: rank ", rank, " runs unbound: ", MessageOf(bound)));
  }
  if (rank != 0) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  fcntl(pmi_socket, F_SETFD, 0);
  setenv("PMI_FD", std::to_string(pmi_socket).c_str(), 1);
  setenv("PMI_RANK", std::to_string(rank).c_str(), 1);
  setenv("PMI_SIZE", std::to_string(job_.ranks).c_str(), 1);
  unsetenv("PMIX_RANK");  // An outer launcher's.

  setrlimit(RLIMIT_NOFILE, &rank_file_limit_);
  pthread_sigmask(SIG_SETMASK, &rank_mask_, nullptr);
  return Exec(job_.command);
}

void Supervisor::HandleEvents() {
  std::vector<pollfd> sources;
  sources.reserve(job_.ranks + 2);
  for (int rank = 0; rank < job_.ranks; ++rank) sources.push_back({server_.socket(rank), POLLIN});
  const pollfd& children = sources.emplace_back(pollfd{child_signals_.get(), POLLIN});
  const pollfd& caller = sources.emplace_back(pollfd{lifeline_, POLLIN});
  poll(sources.data(), sources.size(), MillisecondsToDeadline());

  for (int rank = 0; rank < job_.ranks; ++rank) {
    if (sources[rank].revents != 0) Serve(rank);
  }
  if (children.revents != 0) ReapChildren();
  if (caller.revents != 0) RelaySignal();
  if (Clock::now() >= terminate_at_) AskRanksToEnd();
}

void Supervisor::Serve(int rank) {
  server_.Serve(rank);
  if (const std::optional<int> status = server_.abort_status(rank)) {
    NoteFailure(rank, *status, absl::StrCat("aborted the job with status ", *status));
    EndWithin(Duration::zero());
  }
}

void Supervisor::RelaySignal() {
  uint8_t signal = 0;
  if (read(lifeline_, &signal, 1) == 1) return SignalRanks(signal);
  EndWithin(Duration::zero());
}

void Supervisor::ReapChildren() {
  // Signals of one kind merge into the first, whose sender is thus the child that ended first.
  signalfd_siginfo first = {};
  int wait_status = 0;
  if (read(child_signals_.get(), &first, sizeof(first)) > 0) {
    const pid_t pid = waitpid(static_cast<pid_t>(first.ssi_pid), &wait_status, WNOHANG);
    if (pid > 0) NoteExit(pid, wait_status);
  }
  pid_t pid = 0;
  while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) NoteExit(pid, wait_status);
  const bool childless = pid < 0;
  if (childless) EndWithin(Duration::zero());
}

void Supervisor::NoteExit(pid_t pid, int wait_status) {
  const auto entry = living_ranks_.extract(pid);
  if (entry.empty()) return;  // An adopted descendant.
  const int rank = entry.mapped();
  if (job_.keep_going && WIFSIGNALED(wait_status) && ++lost_ranks_ < job_.ranks) {
    Notify(absl::StrCat("rank ", rank, " ", DescribeEnd(wait_status)));
  } else if (const int status = ExitStatusOf(wait_status); status != EXIT_SUCCESS) {
    NoteFailure(rank, status, DescribeEnd(wait_status));
  }
  server_.NoteExit(rank);
  if (living_ranks_.empty()) {
    terminate_at_ = kNever;
    EndWithin(kLastMoment);
  }
}

void Supervisor::NoteFailure(int rank, int status, const std::string& how) {
  if (status_ != EXIT_SUCCESS) return;
  Notify(absl::StrCat("rank ", rank, " ", how));
  status_ = status;
  terminate_at_ = Clock::now() + kGrace;
}

void Supervisor::AskRanksToEnd() {
  Notify(absl::StrCat("ending the ranks that still run (", living_ranks_.size(), " of ", job_.ranks,
                      ")"));
  SignalRanks(SIGTERM);
  terminate_at_ = kNever;
  EndWithin(kLastMoment);
}

void Supervisor::SignalRanks(int signal) const {
  for (const auto& [pid, rank] : living_ranks_) kill(pid, signal);
}

int Supervisor::MillisecondsToDeadline() const {
  const Instant deadline = std::min(terminate_at_, kill_at_);
  if (deadline == kNever) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  return std::max(0, static_cast<int>(left.count()));
}

}  // namespace

int KeepJob(const LocalJob& job, int lifeline, const sigset_t& rank_mask) {
  return Supervisor(job, lifeline, rank_mask).Run();
}

}  // namespace tutti::core
