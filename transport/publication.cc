#include "transport/publication.h"

#include <sys/mman.h>

#include <algorithm>
#include <cassert>
#include <cerrno>

namespace tutti::core {

// The lowest gap that fits, so that the pages in use stay few, cached and mapped by their readers.
std::byte* PublicationArea::Allocate(size_t bytes) {
  std::erase_if(blocks_, [this](const Block& block) {
    const bool unused = block.retired && IsReleased(block.first_page);
    if (unused) pages_in_use_ -= block.pages;
    return unused;
  });
  const size_t pages = std::max<size_t>((bytes + kPageBytes - 1) / kPageBytes, 1);
  size_t first = 0;
  auto next = blocks_.begin();
  for (; next != blocks_.end() && next->first_page - first < pages; ++next) {
    first = next->first_page + next->pages;
  }
  if ((first + pages) * kPageBytes > memory_.size() || !Commit(first + pages)) return nullptr;
  blocks_.insert(next, {static_cast<uint16_t>(first), static_cast<uint16_t>(pages)});
  pages_in_use_ += pages;
  return &memory_[first * kPageBytes];
}

// So that a shortage shows here, and not as SIGBUS. A kernel before 5.14 does not know the advice.
bool PublicationArea::Commit(size_t pages) {
  if (pages <= pages_committed_) return true;
  if (madvise(&memory_[pages_committed_ * kPageBytes], (pages - pages_committed_) * kPageBytes,
              MADV_POPULATE_WRITE) != 0 &&
      errno != EINVAL)
    return false;
  pages_committed_ = pages;
  return true;
}

void PublicationArea::Retire(const std::byte* start) { BlockAt(start).retired = true; }

uint16_t PublicationArea::AddReference(const std::byte* address) {
  const uint16_t block = BlockAt(address).first_page;
  ++references_[block];
  return block;
}

PublicationArea::Block& PublicationArea::BlockAt(const std::byte* address) {
  const size_t page = OffsetOf(address) / kPageBytes;
  Block& block = *std::prev(std::ranges::upper_bound(blocks_, page, {}, &Block::first_page));
  assert(!block.retired && page < size_t{block.first_page} + block.pages);
  return block;
}

}  // namespace tutti::core
