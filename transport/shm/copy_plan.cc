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

Route RouteOf(const Outgoing& message, RemoteAddress::Space source, Placement placement) {
  const size_t bytes = message.data.size();
  if (source == RemoteAddress::kUnreachable) return Route::kStaged;
  if (message.route != Route::kAuto) return message.route;
  if (source == RemoteAddress::kSharedHeap) {
    if (bytes <= kMaxStagedFromHeap) return Route::kStaged;
    // Crowded ranks cannot copy at the same time, so fewer copies always win.
    return placement.crowded ? Route::kSingleCopy : Route::kAuto;
  }
  // CMA cannot combine, so an operand takes two copies either way.
  const bool staged = message.is_operand || bytes <= kMaxStagedFromProcess;
  return staged ? Route::kStaged : Route::kAuto;
}

}  // namespace

CopyPlan PlanCopy(const Outgoing& message, RemoteAddress::Space source, Placement placement) {
  const size_t bytes = message.data.size();
  const size_t chunk_bytes =
      message.one_way ? std::bit_floor(bytes / kMinChunks) : kStagingBufferBytes;
  return {.route = RouteOf(message, source, placement),
          .both_copy = message.one_way && bytes >= kMinBothCopyBytes,
          .chunk_bytes = std::clamp(chunk_bytes, kMinChunkBytes, kStagingBufferBytes),
          // A distant core reads memory faster than this core's cache.
          .stores = placement.far ? Stores::kStreaming : Stores::kCached};
}

}  // namespace tutti::core::shm
