#include "mpi/preload/redirect.h"

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <optional>
#include <string_view>

#include "base/loaded_object.h"

namespace tutti::core::mpi {

constinit FunctionTable targets{};
constinit FunctionTable native_functions{};
constinit const char* native_library = nullptr;

[[gnu::visibility("hidden")]] extern const std::byte kJumps[] asm("tutti_jumps");

namespace {

constexpr size_t kJumpBytes = 16;

// The native MPI's plug-ins, and Tutti's adapters.
constexpr std::array<std::string_view, 5> kPartsOfMpi = {"mca_", "libmca_", "libtutti_abi.",
                                                         "libtutti_openmpi.", "libtutti_mpich."};

constexpr auto kEntriesByName = [] {
  std::array<uint16_t, kEntryCount> entries{};
  std::iota(entries.begin(), entries.end(), 0);
  std::ranges::sort(entries, {}, [](size_t entry) { return std::string_view(kEntryNames[entry]); });
  return entries;
}();

// The value of the native PMPI_Init symbol, and what was stored there.
constinit uintptr_t* init_symbol = nullptr;
constinit uintptr_t redirected_init = 0;

// The lowest and the highest address of an entry point. Its two names may have different ones.
constinit struct {
  uintptr_t first;
  uintptr_t last;
} native_code{};

// Takes either name of a function.
std::optional<size_t> FindEntry(const char* name) {
  if (name[0] == 'P') ++name;
  if (std::strncmp(name, "MPI", 3) != 0) return std::nullopt;
  const auto name_of = [](size_t entry) { return std::string_view(kEntryNames[entry]); };
  const auto* found = std::ranges::lower_bound(kEntriesByName, std::string_view(name), {}, name_of);
  if (found == kEntriesByName.end() || name_of(*found) != name) return std::nullopt;
  return *found;
}

uintptr_t JumpTo(size_t entry) { return reinterpret_cast<uintptr_t>(kJumps + entry * kJumpBytes); }
uintptr_t NativeAddress(size_t entry) {
  return reinterpret_cast<uintptr_t>(native_functions[entry]);
}

void Write(LoadedObject& object, uintptr_t& word, uintptr_t value) {
  if (word == value || object.Write(word, value)) return;
  // Going on would leave some calls to Tutti and others to the MPI.
  std::fprintf(stderr, "tutti: the kernel forbids changing the symbols of %s: %m\n", object.name());
  _exit(1);
}

void RedirectExports(LoadedObject& library) {
  native_functions = {};
  native_code = {UINTPTR_MAX, 0};
  library.ForEachExport([&](const char* name, uintptr_t& value) {
    const std::optional<size_t> entry = FindEntry(name);
    if (!entry) return;
    const uintptr_t address = library.base() + value;
    native_code = {std::min(native_code.first, address), std::max(native_code.last, address)};
    if (name[0] == 'P' || native_functions[*entry] == nullptr) {
      targets[*entry] = native_functions[*entry] = reinterpret_cast<AnyFunction>(address);
    }
    Write(library, value, JumpTo(*entry) - library.base());
  });
  redirected_init = *init_symbol;
  native_library = library.path();
}

// A reference that is bound lazily will find the changed symbol.
void RedirectImports(LoadedObject& object) {
  const bool part_of_mpi =
      object.Contains(init_symbol) ||
      std::ranges::any_of(kPartsOfMpi, [&](auto prefix) { return object.NameStartsWith(prefix); });
  object.ForEachImport([&](const char* name, uintptr_t& slot) {
    const std::optional<size_t> entry = FindEntry(name);
    if (!entry || native_functions[*entry] == nullptr) return;
    if (part_of_mpi) return Write(object, slot, NativeAddress(*entry));
    if (slot - native_code.first <= native_code.last - native_code.first) {
      Write(object, slot, JumpTo(*entry));
    }
  });
}

// A library may be closed, and another opened at its address.
bool IsRedirected() {
  return LoadedObject::Any([](LoadedObject& object) {
    return object.Contains(init_symbol) && *init_symbol == redirected_init;
  });
}

// Tools and serial stand-ins may export PMPI_Init too, so a library of a known family comes first.
uintptr_t* FindInitSymbol() {
  uintptr_t* found = nullptr;
  LoadedObject::Any([&](LoadedObject& object) {
    uintptr_t* init = *object.path() == '\0' ? nullptr : object.FindExport("PMPI_Init");
    if (init == nullptr) return false;
    const bool known =
        std::ranges::any_of(std::array{kOpenMpiHallmark, kMpichHallmark, kStandardAbiQuery},
                            [&](const char* name) { return object.FindExport(name) != nullptr; });
    if (known || found == nullptr) found = init;
    return known;
  });
  return found;
}

}  // namespace

Redirection RedirectLoadedObjects(const void* newest) {
  if (init_symbol != nullptr && IsRedirected()) {
    LoadedObject::ForEach([&](LoadedObject& object) {
      if (object.Contains(newest)) RedirectImports(object);
    });
    return Redirection::kNothingNew;
  }
  init_symbol = FindInitSymbol();
  if (init_symbol == nullptr) return Redirection::kNothingNew;
  const bool redirected = LoadedObject::Any([](LoadedObject& object) {
    // The symbols lie together, so a trial with one shows whether all can be changed.
    if (!object.Contains(init_symbol) || !object.Write(*init_symbol, *init_symbol)) return false;
    RedirectExports(object);
    return true;
  });
  if (!redirected) return Redirection::kForbidden;
  LoadedObject::ForEach(RedirectImports);
  return Redirection::kFoundMpi;
}

}  // namespace tutti::core::mpi

// clang-format off
#if defined(__x86_64__)
#define TUTTI_JUMP(name) "jmp *tutti_targets+.Loffset(%rip)\n" TUTTI_NEXT_JUMP
#elif defined(__aarch64__)
// "hint 34" is "bti c": these are reached through pointers.
#define TUTTI_JUMP(name) "hint 34\n"                                      \
                         "adrp x16, tutti_targets+.Loffset\n"             \
                         "ldr x16, [x16, :lo12:tutti_targets+.Loffset]\n" \
                         "br x16\n" TUTTI_NEXT_JUMP
#else
#error "The MPI drop-in supports x86-64 and AArch64."
#endif
#define TUTTI_NEXT_JUMP ".p2align 4\n.set .Loffset, .Loffset+8\n"

asm(".pushsection .text\n"
    ".set .Loffset, 0\n"
    ".p2align 4\n"
    "tutti_jumps:\n"
    TUTTI_ENTRY_POINTS(TUTTI_JUMP)
    ".popsection\n");
// clang-format on
