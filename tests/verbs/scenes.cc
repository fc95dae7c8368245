// scenes NAME...: an MPI program of what only real verbs make hard. Rank 0 prints "NAME passed".

#include <dlfcn.h>
#include <mpi.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace {

constexpr int kInts = 1 << 16;

int rank = 0;
int ranks = 0;
int registrations = 0;

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "rank %d: expected %s\n", rank, what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

std::span<int> NewPages(int value) {
  void* pages = mmap(nullptr, kInts * sizeof(int), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::fill_n(static_cast<int*>(pages), kInts, value);
  return {static_cast<int*>(pages), kInts};
}

bool AllAre(std::span<const int> data, int value) {
  return std::ranges::count(data, value) == std::ssize(data);
}

// `in` has the same value everywhere.
void Sum(std::span<const int> in) {
  static const std::span<int> out = NewPages(0);
  std::ranges::fill(out, 0);
  MPI_Allreduce(in.data(), out.data(), static_cast<int>(in.size()), MPI_INT, MPI_SUM,
                MPI_COMM_WORLD);
  Require(AllAre(out.first(in.size()), ranks * in[0]), "the right sum");
}

void ReadOnly() {
  const std::span<int> in = NewPages(3);
  mprotect(in.data(), in.size_bytes(), PROT_READ);
  Sum(in);
}

void Fork() {
  const std::span<int> in = NewPages(7);
  const std::span<int> out = NewPages(0);
  if (rank != 0) usleep(500'000);  // So rank 0 forks with its sends under way.
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(in.data(), out.data(), kInts, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  const pid_t child = fork();
  if (child == 0) _exit(AllAre(in, 7) ? 0 : 1);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  int status = -1;
  waitpid(child, &status, 0);
  Require(status == 0, "the child to read the send buffer");
  Require(AllAre(out, 7 * ranks), "the right sum");
}

void Warm() {
  const std::span<int> in = NewPages(1);
  int warm = 0;
  for (int round = 0; round < 4; ++round) {
    if (round == 2) warm = registrations;
    for (int count = 1; count <= kInts; count *= 16) Sum(in.first(count));
  }
  Require(registrations > 0, "verbs to be in use");
  Require(registrations == warm, "no registration in a warm call");
}

void Pinned() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmPin:") {
  }
  int kibibytes = 0;
  status >> kibibytes;
  Require(kibibytes > 0 && kibibytes * 1024 <= 16'000'000, "at most 16 MB to be pinned");
}

// For longer than UCX's own patience. Not all the others have talked to that rank before.
void Stop() {
  if (rank == ranks - 1) {
    Require(std::system("(sleep 40; kill -CONT $PPID) &") == 0, "a shell");
    raise(SIGSTOP);
  }
  sleep(1);
  std::vector<int> blocks(ranks, rank);
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, blocks.data(), 1, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; peer < ranks; ++peer) Require(blocks[peer] == peer, "each rank's block");
}

// Under Yama, Tutti has to have allowed this.
void Cma() {
  struct Spot {
    pid_t process;
    int* word;
  };
  const Spot mine = {getpid(), &rank};
  std::vector<Spot> all(ranks);
  MPI_Allgather(&mine, sizeof mine, MPI_BYTE, all.data(), sizeof mine, MPI_BYTE, MPI_COMM_WORLD);
  const int peer = (rank + 1) % ranks;
  int seen = -1;
  const iovec local = {&seen, sizeof seen};
  const iovec remote = {all[peer].word, sizeof seen};
  process_vm_readv(all[peer].process, &local, 1, &remote, 1, 0);
  Require(seen == peer, "to read the next rank's memory");
}

}  // namespace

// Where all of UCX's registrations go, in one version or another.
#pragma GCC visibility push(default)
extern "C" void* ibv_reg_mr_iova2(void* domain, void* start, size_t bytes, uint64_t iova,
                                  unsigned access) {
  static const auto real = reinterpret_cast<decltype(&ibv_reg_mr_iova2)>(
      dlsym(dlopen("libibverbs.so.1", RTLD_NOW), "ibv_reg_mr_iova2"));
  ++registrations;
  return real(domain, start, bytes, iova, access);
}
extern "C" void* ibv_reg_mr(void* domain, void* start, size_t bytes, int access) {
  return ibv_reg_mr_iova2(domain, start, bytes, reinterpret_cast<uintptr_t>(start), access);
}
#pragma GCC visibility pop

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenes = {{"readonly", ReadOnly}, {"fork", Fork},
                                                    {"warm", Warm},         {"pinned", Pinned},
                                                    {"stop", Stop},         {"cma", Cma}};
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (const char* name : std::span(argv + 1, argv + argc)) {
    scenes.at(name)();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) std::printf("%s passed\n", name);
  }
  MPI_Finalize();
}
