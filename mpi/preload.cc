// The library that `tutti exec` preloads. It needs libc alone and does nothing until MPI is called,
// so any process may carry it. Each wrapped name is a jump through a table, which leads to the host
// until the adapter for the host's family, opened after MPI_Init, puts its own functions there.

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "mpi/entry_points.h"

namespace tutti::core::mpi {

extern FunctionTable targets asm("tutti_targets");
[[gnu::visibility("hidden")]] extern const std::byte kJumps[] asm(".Ljumps");
[[gnu::visibility("hidden")]] extern const std::byte kJumpsEnd[] asm(".Ljumps_end");

namespace {

// Every wrapped function takes at most thirteen arguments, all integers or pointers.
using Word = uintptr_t;

struct Family {
  const char* library;
  const char* hallmark;  // Open MPI 1.10 also called its library libmpi.so.12.
  const char* adapter;
};

constexpr std::array kFamilies = {
    Family{"libmpi.so.40", "ompi_mpi_comm_world", "libtutti_openmpi.so"},
    Family{"libmpich.so.12", "MPIR_Dup_fn", "libtutti_mpich.so"},
    Family{"libmpi.so.12", "MPIR_Dup_fn", "libtutti_mpich.so"},
};

FunctionTable next;
const Family* family = nullptr;

Dl_info ObjectAt(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

// The loader's lock is held during dl_iterate_phdr, so the object is opened after it.
const char* NameOfLoadedObject(int index) {
  std::pair<int, const char*> search(index, nullptr);
  const auto visit = [](dl_phdr_info* object, size_t, void* state) {
    auto& [left, name] = *static_cast<decltype(search)*>(state);
    if (left-- == 0) name = object->dlpi_name;
    return static_cast<int>(name != nullptr);
  };
  dl_iterate_phdr(visit, &search);
  return search.second;
}

// The definition that the program would have called without this library. Python opens libraries
// privately, where RTLD_NEXT does not look.
void* FindBehind(const char* name) {
  if (void* symbol = dlsym(RTLD_NEXT, name)) return symbol;
  for (int index = 1; const char* path = NameOfLoadedObject(index); ++index) {
    void* object = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (object == nullptr) continue;
    void* symbol = dlsym(object, name);
    dlclose(object);
    if (symbol != nullptr && ObjectAt(symbol).dli_fbase != ObjectAt(&next).dli_fbase) return symbol;
  }
  return nullptr;
}

[[noreturn]] void ReportMissing(const char* name) {
  std::fprintf(stderr, "tutti: the program called %s, which no loaded library defines\n", name);
  std::abort();
}

// Also makes the host's symbols global, for the adapter to find.
const Family* FindFamily() {
  for (const Family& candidate : kFamilies) {
    void* host = dlopen(candidate.library, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    if (host != nullptr && dlsym(host, candidate.hallmark) != nullptr) return &candidate;
  }
  return nullptr;
}

void FindHost() {
  family = FindFamily();
  for (size_t i = 0; i < kEntryCount; ++i) {
    const char* name = kEntryNames[i];
    void* definition = family != nullptr ? dlsym(RTLD_NEXT, name) : FindBehind(name);
    next[i] = reinterpret_cast<AnyFunction>(definition);
    if (definition != nullptr) targets[i] = next[i];
  }
}

void FindHostOnce() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, FindHost);
}

[[gnu::noinline]] AnyFunction Resolve(size_t index) {
  FindHostOnce();
  if (next[index] == nullptr) ReportMissing(kEntryNames[index]);
  return next[index];
}

// Where a name leads before the host is known: MPI sessions need no MPI_Init.
template <size_t kIndex, class... Words>
int FirstCall(Words... words) {
  return reinterpret_cast<int (*)(Words...)>(Resolve(kIndex))(words...);
}

template <Entry kEntry>
constexpr auto kFirstCall = FirstCall<static_cast<size_t>(kEntry), Word, Word, Word, Word, Word,
                                      Word, Word, Word, Word, Word, Word, Word, Word>;

// The stub cannot ask a host that it does not know, so it asks the launcher.
bool IsFirstRank() {
  for (const char* variable : {"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(variable)) return std::strcmp(rank, "0") == 0;
  }
  return true;
}

void StepAside(const char* reason) {
  if (IsFirstRank()) std::fprintf(stderr, "tutti: leaving this job to the host MPI: %s\n", reason);
}

// Only now, so that a host that brings its own UCX or hwloc has loaded it before the engine asks.
void OpenAdapter() {
  if (family == nullptr) return StepAside("it has neither Open MPI's ABI nor MPICH's");
  const char* self = ObjectAt(&next).dli_fname;
  const char* slash = std::strrchr(self, '/');
  const int folder_length = slash == nullptr ? 0 : static_cast<int>(slash + 1 - self);
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s%s", folder_length, self, family->adapter);
  void* adapter = dlopen(path.data(), RTLD_LAZY | RTLD_LOCAL);
  void* attach = adapter == nullptr ? nullptr : dlsym(adapter, kAttachSymbol);
  if (attach == nullptr) return StepAside(dlerror());
  reinterpret_cast<AttachFunction*>(attach)(
      {.targets = targets, .next = next, .jumps = {kJumps, kJumpsEnd}});
}

int Initialise(const char* name, Word first, Word second, Word third, Word fourth) {
  static int depth = 0;  // One binding's MPI_Init may call another's.
  FindHostOnce();
  void* init = FindBehind(name);
  if (init == nullptr) ReportMissing(name);
  ++depth;
  const int code =
      reinterpret_cast<int (*)(Word, Word, Word, Word)>(init)(first, second, third, fourth);
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (--depth == 0) pthread_once(&once, OpenAdapter);
  return code;
}

}  // namespace

// Filled by relocation, because another library's constructor may call MPI before ours would run.
#define TUTTI_FIRST_CALL(name) reinterpret_cast<AnyFunction>(kFirstCall<Entry::name>),
FunctionTable targets = {TUTTI_ENTRY_POINTS(TUTTI_FIRST_CALL)};

#define TUTTI_INITIALISER(name)                                                        \
  extern "C" [[gnu::visibility("default")]] int name(Word a, Word b, Word c, Word d) { \
    return Initialise(#name, a, b, c, d);                                              \
  }

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
TUTTI_INITIALISER(MPI_Init)
TUTTI_INITIALISER(MPI_Init_thread)
TUTTI_INITIALISER(MPI_INIT)
TUTTI_INITIALISER(MPI_INIT_THREAD)
TUTTI_INITIALISER(mpi_init)
TUTTI_INITIALISER(mpi_init_thread)
TUTTI_INITIALISER(mpi_init_)
TUTTI_INITIALISER(mpi_init_thread_)
TUTTI_INITIALISER(mpi_init__)
TUTTI_INITIALISER(mpi_init_thread__)
TUTTI_INITIALISER(mpi_init_f08_)
TUTTI_INITIALISER(mpi_init_thread_f08_)
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace tutti::core::mpi

// clang-format off
#if defined(__x86_64__)
#define TUTTI_JUMP "jmp *tutti_targets+.Loffset(%rip)\n"
#elif defined(__aarch64__)
#define TUTTI_JUMP "adrp x16, tutti_targets+.Loffset\n"             \
                   "ldr x16, [x16, :lo12:tutti_targets+.Loffset]\n" \
                   "br x16\n"
#else
#error "The MPI drop-in supports x86-64 and AArch64."
#endif

#define TUTTI_EXPORT(name)         \
  ".globl " #name "\n"             \
  ".type " #name ", %function\n"   \
  ".p2align 3\n"                   \
  #name ":\n" TUTTI_JUMP           \
  ".size " #name ", .-" #name "\n" \
  ".set .Loffset, .Loffset+8\n"

asm(".pushsection .text\n"
    ".set .Loffset, 0\n"
    ".Ljumps:\n"
    TUTTI_ENTRY_POINTS(TUTTI_EXPORT)
    ".Ljumps_end:\n"
    ".popsection\n");
// clang-format on
