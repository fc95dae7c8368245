#include "base/huge_pages.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <functional>

#include "absl/strings/match.h"
#include "base/file_descriptor.h"
#include "base/read_file.h"

namespace tutti::core {
namespace {

constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1, which older headers lack.
constexpr size_t kSmallPageBytes = 4096;
constexpr size_t kSmallPagesInHuge = kHugePageBytes / kSmallPageBytes;
constexpr size_t kMostStretchesKnown = 1 << 16;

// A move costs as much as several uses gain, so a buffer that is used once or twice is left alone.
// Later tries make up for a refusal, or for new memory at an old address. They are rare, since a
// program may keep mapping new memory there.
bool IsDueAfter(size_t uses) { return uses == 3 || uses == 16 || uses % 128 == 0; }

// The kernel would move pages even where its administrator has switched huge ones off.
bool HostWantsHugePages() {
  const absl::StatusOr<std::string> mode =
      ReadSmallFile("/sys/kernel/mm/transparent_hugepage/enabled");
  return mode.ok() && !absl::StrContains(*mode, "[never]") && getpagesize() == kSmallPageBytes;
}

// A move would give memory of their own to holes, to zeros that were only read, and to pages that
// a forked child still shares.
bool MovesWithoutGrowing(const FileDescriptor& page_map, uintptr_t start) {
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  constexpr uint64_t kSharedOrExclusive = uint64_t{1} << 61 | uint64_t{1} << 56;
  std::array<uint64_t, kSmallPagesInHuge> pages{};
  const auto offset = static_cast<off_t>(start / kSmallPageBytes * sizeof(uint64_t));
  return pread(page_map.get(), pages.data(), sizeof pages, offset) == sizeof pages &&
         std::ranges::all_of(pages, [](uint64_t page) {
           return (page & kPresent) != 0 && (page & kSharedOrExclusive) != 0;
         });
}

// A huge page lies on one node, which would undo interleaving or placement by first touch.
bool SpansNumaNodes(uintptr_t start) {
  std::array<uintptr_t, kSmallPagesInHuge> pages{};
  for (size_t i = 0; i < pages.size(); ++i) pages[i] = start + i * kSmallPageBytes;
  std::array<int, kSmallPagesInHuge> nodes{};
  // With no target nodes the call only reports.
  return syscall(SYS_move_pages, 0, pages.size(), pages.data(), nullptr, nodes.data(), 0) == 0 &&
         std::ranges::adjacent_find(nodes, std::not_equal_to()) != nodes.end();
}

}  // namespace

void HugePages::NoteUse(std::span<const std::byte> memory) {
  if (bytes_used_.size() >= kMostStretchesKnown) bytes_used_.clear();
  auto at = reinterpret_cast<uintptr_t>(memory.data());
  for (const uintptr_t end = at + memory.size(); at != end;) {
    const uintptr_t stretch = at / kHugePageBytes;
    const size_t bytes = std::min(end, (stretch + 1) * kHugePageBytes) - at;
    size_t& used = bytes_used_[stretch];
    const size_t uses_before = used / kHugePageBytes;
    used += bytes;
    if (used / kHugePageBytes != uses_before && IsDueAfter(uses_before + 1))
      due_.push_back(stretch);
    at += bytes;
  }
}

void HugePages::MoveWhatIsDue() {
  if (!due_.empty() && HostWantsHugePages()) {
    const FileDescriptor page_map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    for (const uintptr_t stretch : due_) {
      const uintptr_t start = stretch * kHugePageBytes;
      if (!MovesWithoutGrowing(page_map, start) || SpansNumaNodes(start)) continue;
      const int outcome = madvise(reinterpret_cast<void*>(start), kHugePageBytes, kCollapse);
      if (outcome != 0 && errno == ENOMEM) break;  // Each further try would compact memory in vain.
    }
  }
  due_.clear();
}

}  // namespace tutti::core
