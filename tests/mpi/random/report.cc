#include "tests/mpi/random/report.h"

#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace tutti::test {
namespace {

constexpr int kPatience = 60;

std::string who;
int current_step = 0;
bool prints_activities = false;
char whereabouts[4096];  // Ready for a signal handler.
struct sigaction earlier_actions[NSIG];

void Print(const char* text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text, std::strlen(text));
}

void OnCrash(int signal) {
  Print(whereabouts);
  sigaction(signal, &earlier_actions[signal], nullptr);
  raise(signal);
}

void OnHang(int) {
  Print(whereabouts);
  sleep(3);  // Lets the other ranks speak before the launcher ends them.
  Print("FAILED: a step hangs\n");
  _exit(1);
}

void OnError(MPI_Comm*, int* code, ...) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(*code, text, &length);
  Fail(text);
}

}  // namespace

void StartReporting(uint64_t seed, bool verbose) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  who = "seed " + std::to_string(seed) + ", world rank " + std::to_string(rank);
  prints_activities = verbose;
  struct sigaction on_crash = {};
  on_crash.sa_handler = OnCrash;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) {
    sigaction(signal, &on_crash, &earlier_actions[signal]);
  }
  std::signal(SIGALRM, OnHang);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(OnError, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
  MPI_Errhandler_free(&handler);
}

void BeginStep(int step) {
  current_step = step;
  alarm(kPatience);
}

int CurrentStep() { return current_step; }

void Doing(const std::string& activity) {
  std::snprintf(whereabouts, sizeof whereabouts, "%s, step %d: %.3900s\n", who.c_str(),
                current_step, activity.c_str());
  if (prints_activities) Print(whereabouts);
}

void Fail(const std::string& what) {
  Print((whereabouts + ("FAILED: " + what + "\n")).c_str());
  _exit(1);
}

}  // namespace tutti::test
