// A plain MPI program that checks its allocator. Its arguments name the checks to make.

#include <dlfcn.h>
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>
#include <vector>

#define CHECK(condition) Check(condition, #condition, __LINE__)

namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;

void Check(bool holds, const char* condition, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: %s does not hold\n", line, condition);
  _exit(EXIT_FAILURE);
}

bool IsShared(const void* block) {
  const auto address = reinterpret_cast<uintptr_t>(block);
  FILE* maps = std::fopen("/proc/self/maps", "r");
  bool shared = false;
  for (std::array<char, 512> line; std::fgets(line.data(), line.size(), maps) != nullptr;) {
    uintptr_t start = 0;
    uintptr_t end = 0;
    std::sscanf(line.data(), "%lx-%lx", &start, &end);
    if (start <= address && address < end) shared = std::strstr(line.data(), "tutti-heap");
  }
  std::fclose(maps);
  return shared;
}

size_t ResidentBytes(void* start, size_t bytes) {
  std::vector<unsigned char> pages(bytes / getpagesize());
  CHECK(mincore(start, bytes, pages.data()) == 0);
  return std::ranges::count(pages, 1) * getpagesize();
}

char* Filled(size_t bytes, char value) {
  return static_cast<char*>(std::memset(std::malloc(bytes), value, bytes));
}

bool Holds(const void* block, size_t bytes, char value) {
  const auto* start = static_cast<const char*>(block);
  return start[0] == value && std::memcmp(start, start + 1, bytes - 1) == 0;
}

template <class Body>
pid_t Fork(Body body) {
  const pid_t child = fork();
  if (child != 0) return child;
  body();
  _exit(EXIT_SUCCESS);
}

bool Succeeds(pid_t child) {
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

void EveryCallSharesLargeBlocks() {
  for (const size_t bytes : {4 * kKiB, kMiB}) {
    void* aligned = nullptr;
    CHECK(posix_memalign(&aligned, 64, bytes) == 0);
    for (void* block :
         {std::malloc(bytes), std::calloc(bytes, 1), std::realloc(nullptr, bytes), aligned,
          reallocarray(nullptr, bytes, 1), std::aligned_alloc(64, bytes), memalign(64, bytes)}) {
      CHECK(IsShared(block) == (bytes == kMiB));
      CHECK(malloc_usable_size(block) >= bytes);
      std::free(block);
    }
    CHECK(IsShared(std::vector<char>(bytes).data()) == (bytes == kMiB));
  }
}

void AlignsAndRefuses() {
  for (size_t alignment = 8; alignment <= 16 * kMiB; alignment *= 2) {
    void* block = std::aligned_alloc(alignment, 100 * kKiB);
    CHECK(IsShared(block) && reinterpret_cast<uintptr_t>(block) % alignment == 0);
    std::free(block);
  }
  void* block = nullptr;
  CHECK(posix_memalign(&block, 24, kMiB) == EINVAL && posix_memalign(&block, 4, kMiB) == EINVAL);
  size_t huge = SIZE_MAX;
  CHECK(std::malloc(huge) == nullptr && errno == ENOMEM);
  CHECK(std::calloc(huge / 2 + 1 + kMiB, 2) == nullptr);
  block = Filled(kMiB, 1);
  if (std::realloc(block, huge) == nullptr) return std::free(block);
  CHECK(false);
}

void CallocClears() {
  for (const size_t bytes : {kMiB, 80 * kMiB}) {
    void* dirty = std::memset(std::malloc(bytes), 1, kMiB);
    CHECK(mlock(dirty, 1) == 0);
    std::free(dirty);
    void* block = std::calloc(1, bytes);
    CHECK(Holds(block, kMiB, 0));
    std::free(block);
  }
}

// More are freed than are kept whole, so some become holes that keep their pages.
void CallocClearsSmallHoles() {
  constexpr size_t kBytes = 64 << 10;
  std::vector<void*> blocks(1024);
  for (void*& block : blocks) block = std::memset(std::malloc(kBytes), 1, kBytes);
  for (size_t i = 0; i < blocks.size(); i += 2) std::free(blocks[i]);
  for (size_t i = 0; i < blocks.size(); i += 2) {
    blocks[i] = std::calloc(1, kBytes);
    CHECK(Holds(blocks[i], kBytes, 0));
  }
  for (void* block : blocks) std::free(block);
}

void ReallocKeepsContents() {
  size_t old_bytes = 100;
  void* block = Filled(old_bytes, 1);
  char value = 1;
  for (const size_t bytes :
       {40 * kKiB, 41 * kKiB, 47 * kKiB, 3 * kMiB, 2 * kMiB, 64 * kKiB, kKiB}) {
    block = std::realloc(block, bytes);
    CHECK(Holds(block, std::min(bytes, old_bytes), value) && IsShared(block) == (bytes > kKiB));
    std::memset(block, ++value, bytes);
    old_bytes = bytes;
  }
  std::free(block);
  CHECK(std::realloc(std::malloc(kMiB), 0) == nullptr);
}

void ReturnsFreedMemory() {
  constexpr size_t kBytes = 16 * kMiB;
  std::array<char*, 6> blocks;
  for (char*& block : blocks) block = Filled(kBytes, 1);
  for (char* block : blocks) std::free(block);
  size_t resident = 0;
  for (char* block : blocks) resident += ResidentBytes(block, kBytes);
  CHECK(resident <= 64 * kMiB);
  CHECK(ResidentBytes(blocks.back(), kBytes) == kBytes);  // Ready for the next malloc.
}

// The fork handlers of a library that was there before MPI_Init write here.
char* handlers_block = nullptr;

template <int kValue>
void WriteInHandler() {
  if (handlers_block != nullptr) handlers_block[kValue] = kValue;
}

void ForkSeparatesParentAndChild() {
  char* block = Filled(kMiB + 1, 1);
  char* from_mpi = nullptr;
  MPI_Alloc_mem(kMiB, MPI_INFO_NULL, &from_mpi);
  std::memset(from_mpi, 1, kMiB);
  handlers_block = static_cast<char*>(std::calloc(1, kMiB));
  std::array<int, 2> parent_wrote{};
  CHECK(pipe(parent_wrote.data()) == 0);
  const pid_t child = Fork([&] {
    char byte = 0;
    CHECK(read(parent_wrote[0], &byte, 1) == 1);
    CHECK(Holds(block, kMiB + 1, 1) && Holds(from_mpi, kMiB, 1));
    CHECK(std::memcmp(handlers_block, "\0\1\0\3", 4) == 0);
    std::memset(block, 3, kMiB);
    CHECK(Succeeds(Fork([&] { CHECK(Holds(block, kMiB, 3) && (block[0] = 4)); })));
    CHECK(Holds(std::realloc(block, 4 * kMiB), kMiB, 3));
    CHECK(!IsShared(Filled(kMiB, 5)));
  });
  std::memset(block, 2, kMiB);
  MPI_Free_mem(std::memset(from_mpi, 2, kMiB));
  CHECK(write(parent_wrote[1], "x", 1) == 1 && Succeeds(child));
  CHECK(IsShared(block) && Holds(block, kMiB, 2));
  CHECK(std::memcmp(handlers_block, "\0\1\2\0", 4) == 0);
  CHECK(std::system("exit 0") == 0);
  std::free(block);
}

// More blocks than are kept as spares, so that the heap itself is busy too.
void Churn(char value, const std::atomic<bool>& stop) {
  do {
    std::array<char*, 150> blocks;
    for (char*& block : blocks) block = Filled(32 * kKiB, value);
    for (char* block : blocks) {
      CHECK(Holds(block, 32 * kKiB, value));
      std::free(block);
    }
  } while (!stop);
}

void ThreadsAllocateWhileOneForks() {
  std::atomic<bool> stop = false;
  std::vector<std::thread> threads;
  for (char value = 1; value <= 3; ++value) threads.emplace_back(Churn, value, std::cref(stop));
  for (int i = 0; i < 5; ++i) CHECK(Succeeds(Fork([] { std::free(Filled(kMiB, 9)); })));
  stop = true;
  for (std::thread& thread : threads) thread.join();
}

void ReducesAndBroadcasts() {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char* in = Filled(kMiB, static_cast<char>(rank + 1));
  char* out = Filled(kMiB, 0);
  MPI_Allreduce(in, out, kMiB, MPI_INT8_T, MPI_SUM, MPI_COMM_WORLD);
  CHECK(Holds(out, kMiB, static_cast<char>(ranks * (ranks + 1) / 2)));
  for (int root = 0; root < ranks; ++root) {
    std::memset(out, rank, kMiB);
    MPI_Bcast(out, kMiB, MPI_BYTE, root, MPI_COMM_WORLD);
    CHECK(Holds(out, kMiB, static_cast<char>(root)));
  }
  std::printf("rank %d is %s\n", rank, IsShared(in) ? "shared" : "private");
}

void SmallBlocksComeFromTheOtherAllocator() {
  const auto calls = reinterpret_cast<size_t (*)()>(dlsym(RTLD_DEFAULT, "OtherAllocatorCalls"));
  const size_t before = calls();
  std::free(std::malloc(1));
  CHECK(calls() >= before + 2);
}

void AllocMemIsShared() {
  char* block = nullptr;
  MPI_Alloc_mem(kMiB, MPI_INFO_NULL, &block);
  CHECK(IsShared(block) && MPI_Free_mem(block) == MPI_SUCCESS);
}

void FreesTwice() {
  const std::vector<void*> blocks(2, std::malloc(kMiB));
  for (void* block : blocks) std::free(block);
}

void Run(std::string_view name) {
  if (name == "calls") {
    EveryCallSharesLargeBlocks();
    AlignsAndRefuses();
    CallocClears();
    CallocClearsSmallHoles();
    ReallocKeepsContents();
    ReturnsFreedMemory();
    AllocMemIsShared();
  } else if (name == "fork") {
    ForkSeparatesParentAndChild();
    ThreadsAllocateWhileOneForks();
  } else if (name == "collectives") {
    ReducesAndBroadcasts();
  } else if (name == "other-allocator") {
    SmallBlocksComeFromTheOtherAllocator();
  } else {
    CHECK(name == "double-free");
    FreesTwice();
  }
}

}  // namespace

int main(int argc, char** argv) {
  pthread_atfork(WriteInHandler<1>, WriteInHandler<2>, WriteInHandler<3>);
  char* early = Filled(kMiB, 1);
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  for (int i = 1; i < argc; ++i) Run(argv[i]);
  CHECK(!IsShared(early));
  void* late = std::realloc(early, 2 * kMiB);
  MPI_Finalize();
  late = std::realloc(late, 8 * kMiB);
  CHECK(Holds(late, kMiB, 1));
  std::free(late);
  std::puts("passed");
}
