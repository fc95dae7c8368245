#include "mpi/preload/switches.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstdlib>

#include "base/file_descriptor.h"
#include "base/site_syntax.h"

namespace tutti::core::mpi {

bool IsSwitchedOff() {
  const char* value = std::getenv("TUTTI_ENABLE");
  return value != nullptr && ParseSwitch(value) == false;
}

bool IsQuiet() {
  if (const char* value = std::getenv("TUTTI_QUIET")) return ParseSwitch(value) == true;
  const char* path = std::getenv("TUTTI_SITE_FILE");
  const FileDescriptor file(open(path != nullptr && *path != '\0' ? path : kDefaultSiteFile,
                                 O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const size_t bytes = lseek(file.get(), 0, SEEK_END);
  void* text = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (text == MAP_FAILED) return false;
  bool quiet = false;
  ForEachSiteLine({static_cast<char*>(text), bytes}, [&](int /*number*/, const SiteLine& line) {
    if (Spells(line.name, "TUTTI_QUIET")) quiet = ParseSwitch(line.value) == true;
  });
  munmap(text, bytes);
  return quiet;
}

}  // namespace tutti::core::mpi
