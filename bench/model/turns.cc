#include "bench/model/turns.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "bench/model/cpu.h"

namespace tutti::model {
namespace {

constexpr Picos kNever = INT64_MAX;

struct Board {
  pthread_barrier_t barrier;
  int turns[kMaxRanks];
  Picos clocks[kMaxRanks];
  Picos ends[kMaxRanks];
  int pids[kMaxRanks];
};

int shared_file;
Board* board;
bool rough;
Picos began;
Picos turn_ends;
Picos active_at;

// The C library's function would change the program's errno.
void Futex(int& word, long operation, long value) {
  register long timeout asm("r10") = 0;
  long number = SYS_futex;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(&word), "S"(operation), "d"(value), "r"(timeout)
               : "rcx", "r11", "memory");
}

int FurthestBehind() {
  int last = me.rank == 0 ? 1 : 0;
  for (int rank = 0; rank < me.ranks; ++rank) {
    if (rank != me.rank && board->clocks[rank] < board->clocks[last]) last = rank;
  }
  return last;
}

void PassTurn(Picos clock) {
  board->clocks[me.rank] = clock;
  const int next = FurthestBehind();
  if (board->clocks[next] == kNever) return;
  __atomic_store_n(&board->turns[next], 1, __ATOMIC_RELEASE);
  Futex(board->turns[next], FUTEX_WAKE, 1);
}

void TakeTurn() {
  int& turn = board->turns[me.rank];
  while (__atomic_exchange_n(&turn, 0, __ATOMIC_ACQUIRE) == 0) Futex(turn, FUTEX_WAIT, 0);
  const Picos other = board->clocks[FurthestBehind()];
  const Picos lead = rough ? 200 * kNs + (other - began) / 30 : 12 * kNs + (other - began) / 200;
  turn_ends = other == kNever ? kNever : other + lead;
}

}  // namespace

void OpenTurns(const char* file) {
  shared_file = open(file, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  // Only the pages that are touched take memory.
  if (ftruncate(shared_file, off_t{1} << 34) != 0) GiveUp("the ranks cannot share a file");
  board = static_cast<Board*>(Share(sizeof(Board)));
  board->pids[me.rank] = getpid();
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  if (me.rank == 0) pthread_barrier_init(&board->barrier, &attributes, me.ranks);
}

void* Share(size_t bytes) {
  static off_t offset = 0;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, shared_file, offset);
  if (memory == MAP_FAILED) GiveUp("the ranks cannot share memory");
  offset += (bytes + 4095) / 4096 * 4096;
  return memory;
}

void Rendezvous() { pthread_barrier_wait(&board->barrier); }

void BeginTurns(Precision precision) {
  rough = precision == Precision::kRough;
  board->clocks[me.rank] = began = active_at = now;
  Rendezvous();
  if (me.rank == 0) board->turns[0] = 1;
  TakeTurn();
}

Picos EndTurns() {
  board->ends[me.rank] = now;
  PassTurn(kNever);
  Rendezvous();
  const Picos last = *std::max_element(board->ends, board->ends + me.ranks);
  now = last + 1000 * kNs;
  return last - began;
}

void AwaitTurn() {
  if (now - began > 50'000'000 * kNs) GiveUp("a call has taken 50 ms");
  if (now <= turn_ends) return;
  PassTurn(now);
  TakeTurn();
}

void NoteActivity() { active_at = now; }

void Idle() {
  const Picos in_vain = now - active_at;
  if (in_vain > 1000 * kNs) now += in_vain / (rough ? 10 : 100);
}

int CoreOf(int pid) {
  const int* first = board->pids + me.rank - me.core();
  return static_cast<int>(std::find(first, first + me.cores - 1, pid) - first);
}

void GiveUp(const char* why) {
  std::fprintf(stderr, "model: rank %d, at address %#lx: %s\n", me.rank, cpu.rip, why);
  _exit(1);
}

}  // namespace tutti::model
