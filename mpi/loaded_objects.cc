#include "mpi/loaded_objects.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/error.h"

namespace tutti::core::mpi {
namespace {

constexpr std::array<std::string_view, 5> kGpuRuntimes = {"libcuda.so", "libcudart", "libamdhip64",
                                                          "libhsa-runtime64", "libze_loader"};
constexpr std::array<std::string_view, 4> kFortranBindings = {"libmpi_mpifh", "libmpi_usempi",
                                                              "libmpifort", "libmpichfort"};
constexpr std::array<std::string_view, 4> kHostParts = {"libmpi.", "libmpich.", "libmca_", "mca_"};

#ifdef __x86_64__
constexpr std::array<uint32_t, 2> kImportRelocations = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT};
#else
constexpr std::array<uint32_t, 2> kImportRelocations = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT};
#endif

// A slot of an object's global offset table, through which it calls another object.
struct Import {
  std::string_view symbol;
  AnyFunction* slot;
};

class LoadedObject {
 public:
  explicit LoadedObject(const dl_phdr_info& info)
      : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  std::string_view file_name() const { return path_.substr(path_.rfind('/') + 1); }

  bool IsOneOf(std::span<const std::string_view> prefixes) const {
    return std::ranges::any_of(prefixes, [&](auto name) { return file_name().starts_with(name); });
  }

  std::vector<Import> Imports() const {
    std::vector<Import> imports;
    const auto* symbols = Table<Elf64_Sym>(DT_SYMTAB);
    const auto* names = Table<char>(DT_STRTAB);
    for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      const std::span relocations(Table<Elf64_Rela>(table), Dynamic(bytes) / sizeof(Elf64_Rela));
      for (const Elf64_Rela& relocation : relocations) {
        if (std::ranges::count(kImportRelocations, ELF64_R_TYPE(relocation.r_info)) == 0) continue;
        imports.push_back({names + symbols[ELF64_R_SYM(relocation.r_info)].st_name,
                           At<AnyFunction>(base_ + relocation.r_offset)});
      }
    }
    return imports;
  }

  absl::Status Redirect(const Import& import, AnyFunction function) const {
    const uintptr_t page = PageOf(reinterpret_cast<uintptr_t>(import.slot));
    const bool sealed = IsSealed(page);
    if (sealed && mprotect(At<void>(page), 1, PROT_READ | PROT_WRITE) != 0) {
      return ErrnoError("cannot redirect the calls of " + std::string(file_name()));
    }
    *import.slot = function;
    if (sealed) mprotect(At<void>(page), 1, PROT_READ);
    return absl::OkStatus();
  }

 private:
  template <class T>
  static T* At(uintptr_t address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  static uintptr_t PageOf(uintptr_t address) { return address - address % getpagesize(); }

  const Elf64_Phdr* Segment(uint32_t type) const {
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found == segments_.end() ? nullptr : &*found;
  }

  // Whether the loader made the page read-only after relocating it.
  bool IsSealed(uintptr_t page) const {
    const Elf64_Phdr* relro = Segment(PT_GNU_RELRO);
    return relro != nullptr && page >= PageOf(base_ + relro->p_vaddr) &&
           page < PageOf(base_ + relro->p_vaddr + relro->p_memsz);
  }

  uintptr_t Dynamic(int64_t tag) const {
    const Elf64_Phdr* dynamic = Segment(PT_DYNAMIC);
    if (dynamic == nullptr) return 0;
    for (auto* entry = At<Elf64_Dyn>(base_ + dynamic->p_vaddr); entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }

  // glibc has added the base to these addresses, unless the section is read-only.
  template <class T>
  const T* Table(int64_t tag) const {
    const uintptr_t address = Dynamic(tag);
    return At<T>(address < base_ ? base_ + address : address);
  }

  std::string_view path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
};

std::vector<LoadedObject> LoadedObjects() {
  std::vector<LoadedObject> objects;
  const auto collect = [](dl_phdr_info* info, size_t, void* list) {
    static_cast<decltype(objects)*>(list)->emplace_back(*info);
    return 0;
  };
  dl_iterate_phdr(collect, &objects);
  return objects;
}

// The stub's function for the PMPI_ name of a wrapped one, or null.
AnyFunction WrapperFor(std::string_view symbol) {
  if (!symbol.starts_with("PMPI")) return nullptr;
  const auto* entry = std::ranges::find(kEntryNames, symbol.substr(1));
  if (entry == kEntryNames.end()) return nullptr;
  return reinterpret_cast<AnyFunction>(dlsym(RTLD_DEFAULT, *entry));
}

}  // namespace

std::optional<std::string> FindGpuRuntime() {
  for (const LoadedObject& object : LoadedObjects()) {
    if (object.IsOneOf(kGpuRuntimes)) return std::string(object.file_name());
  }
  return std::nullopt;
}

std::optional<std::string> FindShadowedEntry(const void* in_stub) {
  Dl_info stub{};
  dladdr(in_stub, &stub);
  for (const char* name : kEntryNames) {
    Dl_info owner{};
    void* symbol = nullptr;
    dladdr1(dlsym(RTLD_DEFAULT, name), &owner, &symbol, RTLD_DL_SYMENT);
    // A program that takes a function's address may hold an undefined symbol with a value.
    const bool defines =
        symbol != nullptr && static_cast<Elf64_Sym*>(symbol)->st_shndx != SHN_UNDEF;
    if (defines && owner.dli_fbase != stub.dli_fbase) return name;
  }
  return std::nullopt;
}

absl::Status RedirectFortranBindings(std::span<const Replacement> replacements) {
  const std::vector<LoadedObject> objects = LoadedObjects();
  const auto is_binding = [](const LoadedObject& object) {
    return object.IsOneOf(kFortranBindings);
  };
  absl::Status status;
  if (std::ranges::none_of(objects, is_binding)) return status;
  for (const LoadedObject& object : objects) {
    const bool binding = is_binding(object);
    for (const Import& import : object.Imports()) {
      AnyFunction function = binding ? WrapperFor(import.symbol) : nullptr;
      const auto named = std::ranges::find(replacements, import.symbol, &Replacement::symbol);
      if (named != replacements.end()) function = named->function;
      if (function != nullptr) status.Update(object.Redirect(import, function));
    }
  }
  return status;
}

absl::Status RedirectMpiCalls(AnyFunction (*choose)(std::string_view name)) {
  absl::Status status;
  for (const LoadedObject& object : LoadedObjects()) {
    if (object.IsOneOf(kHostParts)) continue;
    const bool binding = object.IsOneOf(kFortranBindings);
    for (const Import& import : object.Imports()) {
      std::string_view name = import.symbol;
      if (binding && name.starts_with("PMPI")) name.remove_prefix(1);
      if (!name.starts_with("MPI_") && !name.starts_with("MPIX_")) continue;
      if (const AnyFunction function = choose(name))
        status.Update(object.Redirect(import, function));
    }
  }
  return status;
}

}  // namespace tutti::core::mpi
