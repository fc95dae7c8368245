#include "transport/shm/staging.h"

#include <numeric>

namespace tutti::core::shm {

StagingBuffers::StagingBuffers(Arena& mine) : arena_(mine), idle_(kStagingBuffers) {
  std::iota(idle_.rbegin(), idle_.rend(), 0);
}

uint8_t StagingBuffers::Share(const Content& content) {
  for (uint8_t buffer = 0; content.id != 0 && buffer < kStagingBuffers; ++buffer) {
    if (readers_[buffer] == 0 || contents_[buffer] != content) continue;
    ++readers_[buffer];
    return buffer;
  }
  return kNoBuffer;
}

// Lines that the reader's core still holds are slow to write, so a stream of chunks takes all the
// buffers in turn. A whole small message does better in the one that is warmest.
uint8_t StagingBuffers::Take(const Content& content) {
  if (idle_.empty()) return kNoBuffer;
  const auto place = content.bytes != 0 ? idle_.begin() : idle_.end() - 1;
  const uint8_t buffer = *place;
  idle_.erase(place);
  readers_[buffer] = 1;
  contents_[buffer] = content;
  return buffer;
}

void StagingBuffers::Release(uint8_t buffer) {
  if (--readers_[buffer] == 0) idle_.push_back(buffer);
}

}  // namespace tutti::core::shm
