// The executable or a shared library, as the loader has mapped it. Needs libc alone.
#pragma once

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "base/file_descriptor.h"

namespace tutti::core {

class LoadedObject {
 public:
  // `function` must not load or unload a library.
  template <class Function>
  static void ForEach(Function function) {
    const auto visit = [](dl_phdr_info* info, size_t, void* state) {
      LoadedObject object(*info);
      (*static_cast<Function*>(state))(object);
      return 0;
    };
    dl_iterate_phdr(visit, &function);
  }

  template <class Predicate>
  static bool Any(Predicate predicate) {
    bool found = false;
    ForEach([&](LoadedObject& object) { found = found || predicate(object); });
    return found;
  }

  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;
  ~LoadedObject() { Reseal(); }

  // Its soname, or else the last part of its path.
  const char* name() const {
    if (const uintptr_t offset = Dynamic(DT_SONAME)) return Table<char>(DT_STRTAB) + offset;
    const char* slash = std::strrchr(path_, '/');
    return slash == nullptr ? path_ : slash + 1;
  }
  bool NameStartsWith(std::string_view prefix) const {
    return std::string_view(name()).starts_with(prefix);
  }
  const char* path() const { return path_; }  // Empty for the executable.
  uintptr_t base() const { return base_; }
  bool Contains(const void* address) const {
    return SegmentAt(PT_LOAD, reinterpret_cast<uintptr_t>(address)) != nullptr;
  }

  // Calls `function(name, value)` for each symbol that it exports. The address is base() + value.
  template <class Function>
  void ForEachExport(Function function) const {
    const char* names = Table<char>(DT_STRTAB);
    for (Elf64_Sym& symbol : std::span(Table<Elf64_Sym>(DT_SYMTAB), CountSymbols())) {
      if (symbol.st_shndx != SHN_UNDEF) function(names + symbol.st_name, symbol.st_value);
    }
  }

  // The value of the symbol that it exports under this name, or null.
  uintptr_t* FindExport(std::string_view wanted) const {
    const char* names = Table<char>(DT_STRTAB);
    for (Elf64_Sym& symbol : SymbolsThatMayBe(wanted)) {
      if (symbol.st_shndx != SHN_UNDEF && names + symbol.st_name == wanted) return &symbol.st_value;
    }
    return nullptr;
  }

  // Calls `function(name, slot)` for each word that the loader fills with a symbol's address.
  template <class Function>
  void ForEachImport(Function function) const {
    const auto* symbols = Table<Elf64_Sym>(DT_SYMTAB);
    const auto* names = Table<char>(DT_STRTAB);
    for (const auto& [table, bytes] : {std::pair{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}}) {
      for (const Elf64_Rela& relocation :
           std::span(Table<Elf64_Rela>(table), Dynamic(bytes) / sizeof(Elf64_Rela))) {
        const uint32_t type = ELF64_R_TYPE(relocation.r_info);
        if (std::ranges::find(kAddressRelocations, type) == std::end(kAddressRelocations)) continue;
        function(names + symbols[ELF64_R_SYM(relocation.r_info)].st_name,
                 *reinterpret_cast<uintptr_t*>(base_ + relocation.r_offset));
      }
    }
  }

  // Writes a word of this object, also a read-only one. False if the kernel refuses.
  bool Write(uintptr_t& word, uintptr_t value) {
    const auto address = reinterpret_cast<uintptr_t>(&word);
    if (address - unsealed_.start >= unsealed_.bytes) {
      Reseal();
      const Pages pages = ProtectedPagesAt(address);
      if (pages.bytes != 0 && !pages.Protect(pages.protection | PROT_WRITE)) {
        return WriteAsDebugger(address, value);
      }
      unsealed_ = pages;
    }
    word = value;
    return true;
  }

 private:
#ifdef __x86_64__
  static constexpr uint32_t kAddressRelocations[] = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT,
                                                     R_X86_64_64};
#else
  static constexpr uint32_t kAddressRelocations[] = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT,
                                                     R_AARCH64_ABS64};
#endif

  struct Pages {
    bool Protect(int as) const { return mprotect(reinterpret_cast<void*>(start), bytes, as) == 0; }

    uintptr_t start;
    size_t bytes;
    int protection;
  };

  // GNU's hash table. Each bucket names the first of a run of symbols.
  struct GnuHash {
    explicit GnuHash(const uint32_t* header)
        : first_hashed(header[1]), buckets(header + 4 + 2 * size_t{header[2]}, header[0]) {}

    uint32_t EndOfRun(uint32_t symbol) const {
      const uint32_t* chains = buckets.data() + buckets.size();
      while ((chains[symbol - first_hashed] & 1) == 0) ++symbol;
      return symbol + 1;
    }

    uint32_t first_hashed;
    std::span<const uint32_t> buckets;
  };

  explicit LoadedObject(const dl_phdr_info& info)
      : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {}

  const Elf64_Phdr* SegmentAt(uint32_t type, uintptr_t address) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == type && address - base_ - segment.p_vaddr < segment.p_memsz) {
        return &segment;
      }
    }
    return nullptr;
  }

  // None if the address is writable.
  Pages ProtectedPagesAt(uintptr_t address) const {
    const auto page_of = [](uintptr_t at) { return at - at % getpagesize(); };
    if (const Elf64_Phdr* relro = SegmentAt(PT_GNU_RELRO, address)) {
      // The loader seals only whole pages of it.
      const uintptr_t start = page_of(base_ + relro->p_vaddr);
      const uintptr_t end = page_of(base_ + relro->p_vaddr + relro->p_memsz);
      if (address < end) return {start, end - start, PROT_READ};
    }
    const Elf64_Phdr& segment = *SegmentAt(PT_LOAD, address);
    if ((segment.p_flags & PF_W) != 0) return {};
    const uintptr_t start = page_of(base_ + segment.p_vaddr);
    return {start, base_ + segment.p_vaddr + segment.p_memsz - start,
            PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0)};
  }

  // Symbols may share their pages with code, which PR_SET_MDWE and SELinux never let be writable.
  static bool WriteAsDebugger(uintptr_t address, uintptr_t value) {
    const FileDescriptor memory(open("/proc/self/mem", O_WRONLY | O_CLOEXEC));
    return memory &&
           pwrite(memory.get(), &value, sizeof value, static_cast<off_t>(address)) == sizeof value;
  }

  void Reseal() {
    if (unsealed_.bytes != 0) unsealed_.Protect(unsealed_.protection);
    unsealed_ = {};
  }

  uintptr_t Dynamic(int64_t tag) const {
    const auto dynamic = std::ranges::find(segments_, uint32_t{PT_DYNAMIC}, &Elf64_Phdr::p_type);
    if (dynamic == segments_.end()) return 0;
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + dynamic->p_vaddr);
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) ++entry;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
  }

  // glibc has added the base to these addresses, unless the section is read-only.
  template <class T>
  T* Table(int64_t tag) const {
    const uintptr_t address = Dynamic(tag);
    return reinterpret_cast<T*>(address != 0 && address < base_ ? base_ + address : address);
  }

  // Only the hash tables tell.
  size_t CountSymbols() const {
    if (const auto* hash = Table<uint32_t>(DT_HASH)) return hash[1];
    if (Dynamic(DT_GNU_HASH) == 0) return 0;
    const GnuHash table(Table<uint32_t>(DT_GNU_HASH));
    const uint32_t last = std::ranges::max(table.buckets);
    return last < table.first_hashed ? table.first_hashed : table.EndOfRun(last);
  }

  std::span<Elf64_Sym> SymbolsThatMayBe(std::string_view name) const {
    auto* symbols = Table<Elf64_Sym>(DT_SYMTAB);
    if (Dynamic(DT_GNU_HASH) == 0) return {symbols, CountSymbols()};
    const GnuHash table(Table<uint32_t>(DT_GNU_HASH));
    uint32_t hash = 5381;
    for (const unsigned char c : name) hash = hash * 33 + c;
    const uint32_t first = table.buckets[hash % table.buckets.size()];
    if (first == STN_UNDEF) return {};
    return {symbols + first, symbols + table.EndOfRun(first)};
  }

  const char* path_;
  uintptr_t base_;
  std::span<const Elf64_Phdr> segments_;
  Pages unsealed_{};
};

}  // namespace tutti::core
