#include "diagnostics/status/snapshot_page.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/file_descriptor.h"
#include "base/file_limit.h"

namespace tutti::core {
namespace {

constexpr char kMappingName[] = "tutti-snapshot-1";  // It ends in the format's version.

}  // namespace

struct SnapshotPage::Contents {
  using Text = std::array<char, 32 << 10>;

  std::atomic<uint32_t> offset;
  Text first;
  Text second;
};

SnapshotPage::SnapshotPage() {
  if (sizeof(Contents) > MaxFileBytes()) return;
  const FileDescriptor file(memfd_create(kMappingName, MFD_CLOEXEC));
  if (!file || ftruncate(file.get(), sizeof(Contents)) != 0) return;
  void* memory =
      mmap(nullptr, sizeof(Contents), PROT_READ | PROT_WRITE, MAP_PRIVATE, file.get(), 0);
  if (memory != MAP_FAILED) contents_ = static_cast<Contents*>(memory);
}

SnapshotPage::~SnapshotPage() {
  if (contents_ != nullptr) munmap(contents_, sizeof(Contents));
}

void SnapshotPage::Write(std::string_view text) {
  if (contents_ == nullptr) return;
  const bool use_first = contents_->offset.load() != offsetof(Contents, first);
  Contents::Text& place = use_first ? contents_->first : contents_->second;
  place[text.copy(place.data(), place.size() - 1)] = '\0';
  contents_->offset.store(use_first ? offsetof(Contents, first) : offsetof(Contents, second));
}

}  // namespace tutti::core
