// The dependencies of a library see each other. So this writes one that consists of nothing but two
// dependencies, and opens that.

#include "mpi/preload/open_beside.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstddef>
#include <cstdio>
#include <cstring>

extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;  // This library's header.

namespace tutti::core::mpi {
namespace {

struct EmptyLibrary {
  EmptyLibrary(const char* first, const char* second) {
    header.e_phoff = offsetof(EmptyLibrary, segments);
    header.e_phnum = segments.size();
    header.e_entry = header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    std::strncpy(names[0].data(), first, PATH_MAX - 1);
    std::strncpy(names[1].data(), second, PATH_MAX - 1);
  }

  static Elf64_Phdr Segment(uint32_t type, size_t start, size_t bytes, size_t alignment) {
    return {type, PF_R | PF_W, start, start, start, bytes, bytes, alignment};
  }

  Elf64_Ehdr header = __ehdr_start;
  std::array<Elf64_Phdr, 3> segments = {
      Segment(PT_LOAD, 0, sizeof(EmptyLibrary), getpagesize()),
      Segment(PT_DYNAMIC, offsetof(EmptyLibrary, dynamic), sizeof dynamic, alignof(Elf64_Dyn)),
      Segment(PT_GNU_STACK, 0, 0, 0)};  // Or the loader would make the stacks executable.
  std::array<Elf64_Dyn, 5> dynamic = {{{DT_NEEDED, {0}},
                                       {DT_NEEDED, {PATH_MAX}},
                                       {DT_STRTAB, {offsetof(EmptyLibrary, names)}},
                                       {DT_SYMTAB, {offsetof(EmptyLibrary, no_symbol)}},
                                       {DT_NULL, {0}}}};
  Elf64_Sym no_symbol{};
  std::array<std::array<char, PATH_MAX>, 2> names{};
};

}  // namespace

void* OpenBeside(const char* provider, const char* path) {
  const EmptyLibrary library(provider, path);
  // It stays open: the loader knows the library by this name, and so does a debugger.
  const int file = memfd_create("tutti-scope", MFD_CLOEXEC);
  std::array<char, 16> process{};
  std::array<char, 64> name{};
  if (write(file, &library, sizeof library) != sizeof library ||
      readlink("/proc/self", process.data(), process.size() - 1) < 0) {
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);  // Its failure names the missing symbol.
  }
  std::snprintf(name.data(), name.size(), "/proc/%s/fd/%d", process.data(), file);
  return dlopen(name.data(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace tutti::core::mpi
