// This rank's staging buffers, which serve all its peers. Bytes that go to several peers are copied
// in once, and all read the same buffer.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "transport/shm/segment.h"

namespace tutti::core::shm {

// Names what a buffer holds: a part of a message with an Outgoing::content.
struct Content {
  uint64_t id = 0;  // 0 if nobody else will want it.
  size_t position = 0;
  size_t bytes = 0;  // 0 for a whole small message.

  bool operator==(const Content&) const = default;
};

class StagingBuffers {
 public:
  explicit StagingBuffers(Arena& mine);

  std::byte* data(uint8_t buffer) const { return arena_.staging[buffer].data(); }

  // Each returns a buffer with one more reader, or kNoBuffer. The caller fills what Take gives it.
  uint8_t Share(const Content& content);
  uint8_t Take(const Content& content);

  // One reader is through.
  void Release(uint8_t buffer);

 private:
  Arena& arena_;
  std::vector<uint8_t> idle_;  // The one released last comes last.
  std::array<uint32_t, kStagingBuffers> readers_{};
  std::array<Content, kStagingBuffers> contents_;
};

}  // namespace tutti::core::shm
