#include "tests/support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ostream>

#include "bootstrap/processes.h"

namespace tutti::test {
namespace {

using core::Clock;
using core::FileDescriptor;

void Require(bool success, const char* action) {
  if (success) return;
  std::perror(action);
  std::abort();
}

// Returns the end to write to.
FileDescriptor MakePipe(FileDescriptor& read_end) {
  int ends[2];
  Require(pipe2(ends, O_CLOEXEC) == 0, "pipe2");
  read_end = FileDescriptor(ends[0]);
  return FileDescriptor(ends[1]);
}

FileDescriptor FileHolding(const std::string& text) {
  FileDescriptor file(memfd_create("input", MFD_CLOEXEC));
  Require(pwrite(file.get(), text.data(), text.size(), 0) == std::ssize(text), "pwrite");
  return file;
}

[[noreturn]] void Become(Command command, int in, int out, int err) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(in, STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE}) std::signal(signal, SIG_DFL);
  for (std::string& variable : command.environment) putenv(variable.data());
  _exit(core::Exec(command.words));
}

void ReadInto(std::string& text, FileDescriptor& pipe) {
  std::array<char, 65536> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()));
  if (count > 0) {
    text.append(buffer.data(), count);
  } else {
    pipe = FileDescriptor();
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
                << "\n--- stdout\n"
                << outcome.out << "--- stderr\n"
                << outcome.err;
}

Process::Process(const Command& command) : deadline_(Clock::now() + command.limit) {
  const FileDescriptor in = FileHolding(command.input);
  const FileDescriptor out = MakePipe(out_);
  const FileDescriptor err = MakePipe(err_);
  pid_ = fork();
  Require(pid_ >= 0, "fork");
  if (pid_ == 0) Become(command, in.get(), out.get(), err.get());
  setpgid(pid_, pid_);  // In both, so that it holds whichever runs first.
}

Process::~Process() { Stop(); }

bool Process::AwaitOutput(const std::string& text) {
  const auto has_text = [&](const std::string& s) { return s.find(text) != std::string::npos; };
  while (!has_text(outcome_.out) && !has_text(outcome_.err)) {
    if (!ReadMore()) return false;
  }
  return true;
}

Outcome Process::Finish() {
  while (ReadMore()) {
  }
  outcome_.timed_out = out_ || err_ || !AwaitExit();
  Stop();
  if (outcome_.timed_out) outcome_.status = 128 + SIGKILL;  // Never to be taken for success.
  return outcome_;
}

bool Process::ReadMore() {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Clock::now());
  if ((!out_ && !err_) || left.count() <= 0) return false;
  pollfd pipes[] = {{out_.get(), POLLIN}, {err_.get(), POLLIN}};
  poll(pipes, std::size(pipes), static_cast<int>(left.count()));
  if (pipes[0].revents != 0) ReadInto(outcome_.out, out_);
  if (pipes[1].revents != 0) ReadInto(outcome_.err, err_);
  return true;
}

// Leaves the process unreaped, so that its id stays ours until Stop.
bool Process::AwaitExit() const {
  siginfo_t exit = {};
  while (waitid(P_PID, pid_, &exit, WEXITED | WNOHANG | WNOWAIT) == 0 && exit.si_pid == 0) {
    if (Clock::now() >= deadline_) return false;
    usleep(1000);
  }
  return true;
}

void Process::Stop() {
  if (pid_ < 0) return;
  // SIGTERM first: mpirun puts its ranks in other groups, and must end them itself.
  kill(-pid_, SIGTERM);
  deadline_ = Clock::now() + std::chrono::seconds(3);
  AwaitExit();
  kill(-pid_, SIGKILL);
  int wait_status = 0;
  waitpid(std::exchange(pid_, -1), &wait_status, 0);
  outcome_.status = core::ExitStatusOf(wait_status);
}

}  // namespace tutti::test
