// The library that `tutti exec` preloads. It needs libc alone and exports no MPI name, so any
// process may carry it. After the native MPI_Init it opens the adapter for that MPI's family.

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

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
  const int vote = attach == nullptr ? rank : INT_MAX;
  int first_without = 0;
  CallNative(Entry::MPI_Allreduce, &vote, &first_without, 1, family.int_type, family.min_operation,
             family.world);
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

void OnLibrariesLoaded(const void* newest) {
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
