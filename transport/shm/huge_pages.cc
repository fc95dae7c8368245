#include "transport/shm/huge_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace tutti::core {
namespace {

constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1, which older headers lack.
// The kernel refuses while a peer's fault or a network card holds a page.
constexpr uint8_t kTries = 3;
// A move costs about as much as a few transfers, so a block that is used once is left alone.
constexpr ptrdiff_t kTransfersBeforeMoving = 1;

bool IsResident(std::byte* huge_page) {
  std::array<unsigned char, kHugePageBytes / 4096> pages{};
  const auto used = std::span(pages).first(kHugePageBytes / getpagesize());
  return mincore(huge_page, kHugePageBytes, used.data()) == 0 &&
         std::ranges::all_of(used, [](unsigned char page) { return (page & 1) != 0; });
}

}  // namespace

HugePages::HugePages(std::span<std::byte> block)
    : credit_(-kTransfersBeforeMoving * std::ssize(block)) {
  const size_t head =
      std::min(-reinterpret_cast<uintptr_t>(block.data()) % kHugePageBytes, block.size());
  first_ = block.data() + head;
  count_ = (block.size() - head) / kHugePageBytes;
}

void HugePages::NoteTransfer(size_t bytes) {
  constexpr auto kPrice = static_cast<ptrdiff_t>(kHugePageBytes);
  if (count_ == 0) return;
  for (credit_ += static_cast<ptrdiff_t>(bytes); credit_ >= kPrice; credit_ -= kPrice) TryNext();
}

void HugePages::TryNext() {
  tries_left_.resize(count_, kTries);
  const size_t index = next_++ % count_;
  std::byte* page = first_ + index * kHugePageBytes;
  uint8_t& tries = tries_left_[index];
  if (tries == 0 || !IsResident(page)) return;
  tries = madvise(page, kHugePageBytes, kCollapse) == 0 ? 0 : tries - 1;
}

}  // namespace tutti::core
