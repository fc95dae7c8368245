// The library that `tutti exec` preloads. It needs libc alone and exports no MPI name, so any
// process may carry it. After the native MPI_Init it opens the adapter for that MPI's family.

#include <dlfcn.h>
#include <sched.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "mpi/preload/redirect.h"

namespace tutti::core::mpi {
namespace {

// A handle of any family fits one.
using Word = uintptr_t;

// Enough of an ABI for the ranks to vote before any has an adapter.
struct Family {
  const char* adapter;
  Word world;
  Word int_type;
  Word min_operation;
};

Word AddressOf(const char* symbol) { return reinterpret_cast<Word>(dlsym(RTLD_DEFAULT, symbol)); }

// Also makes the native MPI's symbols global, for the adapter to find: Python loads it privately.
Family FindFamily() {
  void* library = dlopen(native_library, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  // Open MPI 1.10 also called its library libmpi.so.12.
  const auto is = [library](const char* soname, const char* hallmark) {
    return library != nullptr && std::strcmp(native_library, soname) == 0 &&
           dlsym(library, hallmark) != nullptr;
  };
  if (is("libmpi.so.40", "ompi_mpi_comm_world")) {
    return {"libtutti_openmpi.so", AddressOf("ompi_mpi_comm_world"), AddressOf("ompi_mpi_int"),
            AddressOf("ompi_mpi_op_min")};
  }
  if (is("libmpich.so.12", "MPIR_Dup_fn") || is("libmpi.so.12", "MPIR_Dup_fn")) {
    return {"libtutti_mpich.so", 0x44000000, 0x4c000405, 0x58000002};
  }
  if (is("libmpi_abi.so.1", "MPI_Abi_get_version")) return {"libtutti_abi.so", 0x101, 0x209, 0x22};
  return {};
}

template <class... Arguments>
int CallNative(Entry entry, Arguments... arguments) {
  const AnyFunction function = native_functions[static_cast<size_t>(entry)];
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

// An unknown MPI cannot be asked, but the launcher can.
bool IsFirstRank() {
  for (const char* variable : {"PMIX_RANK", "PMI_RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(variable)) return std::strcmp(rank, "0") == 0;
  }
  return true;
}

AttachFunction* OpenAdapter(const char* name) {
  Dl_info self{};
  dladdr(&targets, &self);
  const char* slash = std::strrchr(self.dli_fname, '/');
  const int folder_length = slash == nullptr ? 0 : static_cast<int>(slash + 1 - self.dli_fname);
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s%s", folder_length, self.dli_fname, name);
  void* adapter = dlopen(path.data(), RTLD_NOW | RTLD_LOCAL);
  auto* attach = adapter == nullptr ? nullptr : dlsym(adapter, kAttachSymbol);
  if (attach != nullptr) RedirectLoadedObjects(attach);
  return reinterpret_cast<AttachFunction*>(attach);
}

// The least of all ranks' votes. A rank without this library never votes.
int Vote(const Family& family, int rank, int vote) {
  constexpr time_t kPatienceSeconds = 5;
  int least = 0;
  Word request = 0;
  std::array<Word, 8> status{};
  CallNative(Entry::MPI_Iallreduce, &vote, &least, 1, family.int_type, family.min_operation,
             family.world, &request);
  const time_t deadline = std::time(nullptr) + kPatienceSeconds;
  for (int done = 0; std::time(nullptr) <= deadline; sched_yield()) {
    CallNative(Entry::MPI_Test, &request, &done, status.data());
    if (done != 0) return least;
  }
  std::fprintf(
      stderr,
      "tutti: rank %d has waited %ld s in MPI_Init for ranks that seem to run without Tutti; every "
      "rank needs `tutti exec` or the module's LD_PRELOAD, and the same TUTTI_ENABLE\n",
      rank, kPatienceSeconds);
  CallNative(Entry::MPI_Wait, &request, status.data());
  return least;
}

// Only after MPI_Init, so that an MPI that brings its own UCX or hwloc has loaded it first.
void Attach() {
  constexpr char kLeaving[] = "tutti: leaving this job to the host MPI:";
  const Family family = FindFamily();
  if (family.adapter == nullptr) {
    if (IsFirstRank())
      std::fprintf(stderr, "%s its ABI is not Open MPI's, MPICH's or the standard's\n", kLeaving);
    return;
  }
  AttachFunction* attach = OpenAdapter(family.adapter);
  std::array<char, 1024> cause{};
  if (attach == nullptr) std::snprintf(cause.data(), cause.size(), "%s", dlerror());

  int rank = 0;
  CallNative(Entry::MPI_Comm_rank, family.world, &rank);
  const int first_without = Vote(family, rank, attach == nullptr ? rank : INT_MAX);
  if (first_without == INT_MAX) return attach(targets, native_functions);
  if (first_without == rank)
    std::fprintf(stderr, "%s on rank %d, %s\n", kLeaving, rank, cause.data());
}

template <Entry kEntry, class... Arguments>
int Initialize(Arguments... arguments) {
  const int code = CallNative(kEntry, arguments...);
  if (code == 0) Attach();
  return code;
}

// The spellings of base/settings.cc, which this library cannot link.
bool IsSwitchedOff() {
  const char* value = std::getenv("TUTTI_ENABLE");
  std::array<char, 8> word{};
  if (value == nullptr || std::sscanf(value, "%7s", word.data()) != 1) return false;
  return std::ranges::any_of(std::array{"off", "0", "no", "n", "false", "f"},
                             [&](const char* off) { return strcasecmp(word.data(), off) == 0; });
}

void OnLibrariesLoaded(const void* newest) {
  // What holds when the MPI is loaded holds for good.
  static constinit bool switched_off = false;
  switched_off |= native_library == nullptr && IsSwitchedOff();
  if (switched_off) return;
  if (!RedirectLoadedObjects(newest)) return;
  targets[static_cast<size_t>(Entry::MPI_Init)] =
      reinterpret_cast<AnyFunction>(Initialize<Entry::MPI_Init, int*, char***>);
  targets[static_cast<size_t>(Entry::MPI_Init_thread)] =
      reinterpret_cast<AnyFunction>(Initialize<Entry::MPI_Init_thread, int*, char***, int, int*>);
}

// For a program built with -pg, which has its own __gmon_start__.
[[gnu::constructor]] void OnStart() { OnLibrariesLoaded(nullptr); }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// The start-up code of every shared library calls this, if it exists, before any constructor.
void __gmon_start__() { OnLibrariesLoaded(__builtin_return_address(0)); }

// ASan wants to be the first library so that nothing hides its functions, and this one hides none.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace tutti::core::mpi
