// The state and the memory of the process.

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <string>

#include "tests/mpi/cases.h"

namespace tutti::test {
namespace {

constexpr size_t kMiB = 1 << 20;

size_t MappedBytes() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * getpagesize();
}

size_t HeapBytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

std::string CodeOfUnmaps() {
  return std::string(reinterpret_cast<const char*>(munmap), 16) +
         std::string(reinterpret_cast<const char*>(madvise), 16);
}

std::string code_before_init;
int unmaps_heard = 0;
void OwnHandler(int /*number*/) { _exit(EXIT_FAILURE); }

void SetState() {
  for (const int number : {SIGSEGV, SIGFPE, SIGBUS, SIGILL, SIGHUP})
    std::signal(number, OwnHandler);
  code_before_init = CodeOfUnmaps();
#ifdef OPEN_MPI  // MPICH's own UCX would trap.
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
#endif
}

// For comparison with the MPI alone.
void PrintState() {
  Exercise(MPI_COMM_WORLD);
  if (Rank() != 0) return;
  for (int number = 1; number < SIGRTMIN; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    std::printf("%c", action.sa_handler == OwnHandler ? 'p'
                      : action.sa_handler == SIG_DFL  ? '-'
                                                      : 'x');
  }
  using Listener = void (*)(void*, size_t, void*, bool);
  if (void* listen = dlsym(RTLD_DEFAULT, "opal_mem_hooks_register_release")) {
    reinterpret_cast<int (*)(Listener, void*)>(listen)(
        [](void*, size_t, void*, bool) { ++unmaps_heard; }, nullptr);
  }
  munmap(mmap(nullptr, kMiB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), kMiB);
  std::printf(" hooked %d heard %d traps %d\nnames:", CodeOfUnmaps() != code_before_init,
              unmaps_heard != 0, fegetexcept());
  for (const char* name : {"MPI_Allreduce_c", "PMPI_Send_c", "MPI_Bcast_init", "MPIX_Bcast_init",
                           "MPI_Comm_idup_with_info", "MPI_Request_get_status_any", "MPI_Parrived",
                           "MPIX_Request_is_complete", "mpi_init_"}) {
    if (dlsym(RTLD_DEFAULT, name) != nullptr) std::printf(" %s", name);
  }
  std::printf("\n");
}

void PrintWhetherUcxIsLoaded() {
  if (Rank() == 0)
    std::printf("UCX %d\n", dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD) != nullptr);
}

void LittleAddressSpace() {
  Ints data(kMiB, 1);
  MPI_Allreduce(MPI_IN_PLACE, data.data(), kMiB, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  Check(data.back() == Size() && MappedBytes() < 2048 * kMiB);
}

void AllocMemIsPrivate() {
  char* block = nullptr;
  MPI_Alloc_mem(kMiB, MPI_INFO_NULL, static_cast<void*>(&block));
  std::fill_n(block, kMiB, 1);
  const pid_t child = fork();
  if (child == 0) _exit(*std::fill_n(block, kMiB - 1, 2));
  int status = 0;
  waitpid(child, &status, 0);
  Check(WEXITSTATUS(status) == 1 && std::count(block, block + kMiB, 1) == kMiB);
  MPI_Free_mem(block);
}

// Rank 0 never has to wait, and rank 1 takes in all that comes while it waits for a message.
void SparseFloods() {
  constexpr int kCalls = 3000;
  for (const int count : {1000, 20'000}) {
    Ints input(count);
    Ints output(count);
    const Ints zeros(Size());
    Ints from_first = zeros;
    Ints to_second = zeros;
    from_first[0] = to_second[1] = count;
    for (const bool gathering : {false, true}) {
      MPI_Barrier(MPI_COMM_WORLD);
      const size_t before = HeapBytes();
      MPI_Comm aside = MPI_COMM_NULL;
      MPI_Comm_dup(MPI_COMM_WORLD, &aside);
      MPI_Request barrier = MPI_REQUEST_NULL;
      if (Rank() != 0) MPI_Ibarrier(aside, &barrier);
      for (const double start = MPI_Wtime(); Rank() != 0 && MPI_Wtime() < start + 0.3;) {
        int done = 0;
        MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
      }
      for (int call = 0; call < kCalls; ++call) {
        input[0] = call;
        if (gathering) {
          MPI_Allgatherv(input.data(), Rank() == 0 ? count : 0, MPI_INT, output.data(),
                         from_first.data(), zeros.data(), MPI_INT, MPI_COMM_WORLD);
        } else {
          MPI_Alltoallv(input.data(), (Rank() == 0 ? to_second : zeros).data(), zeros.data(),
                        MPI_INT, output.data(), (Rank() == 1 ? from_first : zeros).data(),
                        zeros.data(), MPI_INT, MPI_COMM_WORLD);
        }
        Check(Rank() != 1 || output[0] == call);
      }
      Check(HeapBytes() < before + 10 * kMiB);
      if (Rank() == 0) MPI_Ibarrier(aside, &barrier);
      Wait(barrier);
      MPI_Comm_free(&aside);
    }
  }
}

// Rank 1 has no room for the scratch of a call, or with `exhausted` for anything at all.
void RunOutOfMemory(bool exhausted) {
  constexpr int kCount = 8 * kMiB;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  Ints data(size_t{kCount} * Size());
  Exercise(MPI_COMM_WORLD);
  const int rank = Rank();
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  const rlimit tight = {MappedBytes() + 4 * kMiB, limit.rlim_max};
  if (rank == 1) setrlimit(RLIMIT_AS, &tight);
  for (size_t bytes = kMiB; rank == 1 && exhausted && bytes != 0; bytes /= 2) {
    while (std::malloc(bytes) != nullptr) {
    }
  }
  const int code = exhausted ? MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, data.data(), kCount, MPI_INT,
                                            MPI_COMM_WORLD)
                             : MPI_Reduce_scatter_block(MPI_IN_PLACE, data.data(), kCount, MPI_INT,
                                                        MPI_SUM, MPI_COMM_WORLD);
  setrlimit(RLIMIT_AS, &limit);
  Check(rank == 1 ? ClassOf(code) == MPI_ERR_NO_MEM : code != MPI_SUCCESS);
  Check(MPI_Barrier(MPI_COMM_WORLD) != MPI_SUCCESS);
}

}  // namespace

std::vector<Case> ProcessCases() {
  return {{"state:", PrintState, SetState},
          {"ucx:", PrintWhetherUcxIsLoaded},
          {"address-space:", LittleAddressSpace},
          {"alloc-mem", AllocMemIsPrivate},
          {"floods:", SparseFloods},
          {"no-scratch:", [] { RunOutOfMemory(false); }},
          {"no-memory:", [] { RunOutOfMemory(true); }}};
}

}  // namespace tutti::test
