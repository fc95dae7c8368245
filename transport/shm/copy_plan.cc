#include "transport/shm/copy_plan.h"

#include <algorithm>
#include <bit>

#include "transport/shm/segment.h"

namespace tutti::core::shm {
namespace {

// Up to here, staging from the shared heap is quicker than waiting for the receiver's answer.
constexpr size_t kMaxStagedFromHeap = 24 << 10;
// Up to here, a sender that stages can finish before its receiver comes. With CMA it cannot.
constexpr size_t kMaxStagedFromProcess = kUnaskedBytes;
// Below this, a second copier saves less than the clear-to-send that it needs.
constexpr size_t kMinBothCopyBytes = 32 << 10;
// A receiver that has nothing else to do starts on the first chunk while the next is staged.
constexpr size_t kMinChunks = 4;
constexpr size_t kMinChunkBytes = 8 << 10;

bool IsStaged(const Outgoing& message, RemoteAddress::Space source) {
  const size_t bytes = message.data.size();
  if (source == RemoteAddress::kUnreachable) return true;
  if (message.route != Route::kAuto) return message.route == Route::kStaged;
  return bytes <=
         (source == RemoteAddress::kSharedHeap ? kMaxStagedFromHeap : kMaxStagedFromProcess);
}

}  // namespace

CopyPlan PlanCopy(const Outgoing& message, RemoteAddress::Space source) {
  const size_t bytes = message.data.size();
  const size_t chunk_bytes =
      message.one_way ? std::bit_floor(bytes / kMinChunks) : kStagingBufferBytes;
  return {.staged = IsStaged(message, source),
          .both_copy = message.one_way && bytes >= kMinBothCopyBytes,
          .chunk_bytes = std::clamp(chunk_bytes, kMinChunkBytes, kStagingBufferBytes)};
}

}  // namespace tutti::core::shm
