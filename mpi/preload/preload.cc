// The library that `tutti exec` preloads. It needs libc alone and exports no MPI name, so any
// process may carry it. After the native MPI_Init it opens the adapter for that MPI's family.

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/headroom.h"
#include "mpi/preload/open_beside.h"
#include "mpi/preload/redirect.h"
#include "mpi/preload/roll_call.h"
#include "mpi/preload/switches.h"

namespace tutti::core::mpi {
namespace {

void SayWhyNot(const char* cause) {
  if (!IsQuiet()) std::fprintf(stderr, "tutti: leaving this job to the host MPI: %s\n", cause);
}

// A handle of any family fits one.
using Word = uintptr_t;

// Enough of an ABI for the ranks to vote before any has an adapter.
struct Family {
  const char* adapter;
  Word world;
  Word int_type;
  Word min_operation;
};

void* NativeHandle() { return dlopen(native_library, RTLD_LAZY | RTLD_NOLOAD); }

// What the native MPI's function of that name says, or -1.-1.
std::pair<int, int> AskVersion(void* library, const char* query) {
  std::pair version = {-1, -1};
  if (void* function = dlsym(library, query)) {
    reinterpret_cast<int (*)(int*, int*)>(function)(&version.first, &version.second);
  }
  return version;
}

Family FindFamily() {
  void* library = NativeHandle();
  if (library == nullptr) return {};
  if (AskVersion(library, kStandardAbiQuery).first == 1) {
    return {"libtutti_abi.so", 0x101, 0x209, 0x22};
  }
  // Both families had other ABIs before they had MPI 3.1.
  if (AskVersion(library, "PMPI_Get_version") < std::pair(3, 1)) return {};
  // The executable's copy of an object comes before the library's own.
  const auto address_of = [library](const char* symbol) {
    void* copy = dlsym(RTLD_DEFAULT, symbol);
    return reinterpret_cast<Word>(copy != nullptr ? copy : dlsym(library, symbol));
  };
  if (dlsym(library, kOpenMpiHallmark) != nullptr) {
    return {"libtutti_openmpi.so", address_of("ompi_mpi_comm_world"), address_of("ompi_mpi_int"),
            address_of("ompi_mpi_op_min")};
  }
  if (dlsym(library, kMpichHallmark) == nullptr) return {};
  return {"libtutti_mpich.so", 0x44000000, 0x4c000405, 0x58000002};
}

// An unknown MPI cannot be asked, but the launcher can.
bool IsFirstRank() {
  for (const char* variable :
       {"PMIX_RANK", "PMI_RANK", "PMI_ID", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"}) {
    if (const char* rank = std::getenv(variable)) return std::strcmp(rank, "0") == 0;
  }
  return true;
}

// The engine takes less than half of either, and the program needs some too.
const char* FindShortage() {
  if (!CanOpenDescriptors(16)) return "fewer than 16 descriptors are left (ulimit -n)";
  return CanMap(256 << 20) ? nullptr : "less than 256 MiB of address space is left (ulimit -v)";
}

AttachFunction* OpenAdapter(const char* name) {
  Dl_info self{};
  dladdr(&targets, &self);
  const char* slash = std::strrchr(self.dli_fname, '/');
  const int folder_length = slash == nullptr ? 0 : static_cast<int>(slash + 1 - self.dli_fname);
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*s%s", folder_length, self.dli_fname, name);
  // Python loads its MPI privately.
  const bool is_global = dlsym(RTLD_DEFAULT, "PMPI_Init") == dlsym(NativeHandle(), "PMPI_Init");
  void* adapter = is_global ? dlopen(path.data(), RTLD_NOW | RTLD_LOCAL)
                            : OpenBeside(native_library, path.data());
  auto* attach = adapter == nullptr ? nullptr : dlsym(adapter, kAttachSymbol);
  if (attach != nullptr) RedirectLoadedObjects(attach);
  return reinterpret_cast<AttachFunction*>(attach);
}

int LeastVote(const Family& family, Word comm, int vote) {
  int least = 0;
  CallNative(Entry::MPI_Allreduce, &vote, &least, 1, family.int_type, family.min_operation, comm);
  return least;
}

constinit bool uses_sessions = false;

int OpenSession(Word info, Word error_handler, Word* session) {
  uses_sessions = true;
  return CallNative(Entry::MPI_Session_init, info, error_handler, session);
}

// Only after MPI_Init, so that an MPI that brings its own UCX or hwloc has loaded it first.
void Attach() {
  const Family family = FindFamily();
  if (family.adapter == nullptr) {
    if (IsFirstRank()) SayWhyNot("its ABI is not Open MPI's, MPICH's or the standard's");
    return;
  }
  const char* shortage = FindShortage();
  Word comm = CallRoll(family.world);
  AttachFunction* attach = shortage == nullptr ? OpenAdapter(family.adapter) : nullptr;
  int rank = 0;
  CallNative(Entry::MPI_Comm_rank, family.world, &rank);
  std::array<char, 1024> cause{};
  if (attach == nullptr) {
    std::snprintf(cause.data(), cause.size(), "on rank %d, %s", rank,
                  shortage != nullptr ? shortage : dlerror());
  }

  const int first_without = LeastVote(family, comm, attach == nullptr ? rank : INT_MAX);
  if (first_without == INT_MAX) return attach(targets, native_functions, comm, uses_sessions);
  CallNative(Entry::MPI_Comm_free, &comm);
  if (first_without == rank) SayWhyNot(cause.data());
}

template <Entry kEntry, class... Arguments>
int Initialize(Arguments... arguments) {
  const int code = CallNative(kEntry, arguments...);
  if (code == 0) Attach();
  return code;
}

void OnLibrariesLoaded(const void* newest) {
  // What holds when the MPI is loaded holds for good.
  static constinit bool switched_off = false;
  switched_off |= native_library == nullptr && IsSwitchedOff();
  if (switched_off) return;
  const Redirection outcome = RedirectLoadedObjects(newest);
  switched_off = outcome == Redirection::kForbidden;
  if (switched_off && IsFirstRank()) SayWhyNot("the kernel forbids changing its symbols");
  if (outcome != Redirection::kFoundMpi) return;
  targets[static_cast<size_t>(Entry::MPI_Init)] =
      reinterpret_cast<AnyFunction>(Initialize<Entry::MPI_Init, int*, char***>);
  targets[static_cast<size_t>(Entry::MPI_Init_thread)] =
      reinterpret_cast<AnyFunction>(Initialize<Entry::MPI_Init_thread, int*, char***, int, int*>);
  targets[static_cast<size_t>(Entry::MPI_Session_init)] =
      reinterpret_cast<AnyFunction>(OpenSession);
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
