#include "transport/shm/staging.h"

#include <algorithm>
#include <numeric>

namespace tutti::core::shm {
namespace {

// Lines that the reader's core still holds are slow to write. After this many more full buffers it
// has passed them on to the shared cache.
constexpr size_t kRestingBuffers = 24;

}  // namespace

Staging::Staging(Arena& mine) : arena_(mine), idle_(kStagingBuffers) {
  std::iota(idle_.rbegin(), idle_.rend(), 0);
}

uint8_t Staging::Share(const Content& content) {
  for (uint8_t buffer = 0; content.id != 0 && buffer < kStagingBuffers; ++buffer) {
    if (readers_[buffer] == 0 || contents_[buffer] != content) continue;
    ++readers_[buffer];
    return buffer;
  }
  return kNoBuffer;
}

uint8_t Staging::Take(const Content& content) {
  if (idle_.empty()) return kNoBuffer;
  const size_t resting = content.bytes == kStagingBufferBytes ? kRestingBuffers : 0;
  const auto place = idle_.end() - static_cast<ptrdiff_t>(std::min(resting + 1, idle_.size()));
  const uint8_t buffer = *place;
  idle_.erase(place);
  readers_[buffer] = 1;
  contents_[buffer] = content;
  return buffer;
}

void Staging::Release(uint8_t buffer) {
  if (--readers_[buffer] == 0) idle_.push_back(buffer);
}

}  // namespace tutti::core::shm
