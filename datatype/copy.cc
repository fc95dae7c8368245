#include "datatype/copy.h"

#include <algorithm>

#include "datatype/copy_loops.h"

namespace tutti::core {
namespace {

// memcpy turns to `rep movsb`, which overwrites whole lines without fetching them first. AMD's Zen
// does that well only from Zen 5 on. On a Zen 3 it is several times slower than a loop when the
// bytes are not in the core's cache and the two addresses are unlike aligned.
bool LoopBeatsMemcpy() {
#ifdef __x86_64__
  return __builtin_cpu_is("amdfam17h") || __builtin_cpu_is("amdfam19h");
#else
  return false;
#endif
}

// glibc gives up `rep movsb` for what does not fit the second-level cache.
void CopyInPieces(std::byte* to, const std::byte* from, size_t bytes) {
  constexpr size_t kPieceBytes = 256 << 10;
  for (size_t at = 0; at < bytes; at += kPieceBytes)
    std::memcpy(to + at, from + at, std::min(kPieceBytes, bytes - at));
}

}  // namespace

void CopyBulk(std::byte* to, const std::byte* from, size_t bytes) {
  // With ordinary stores, so much would push everything else out of the caches.
  constexpr size_t kMinUncachedBytes = 12 << 20;
  if (bytes < kMinUncachedBytes)
    return (LoopBeatsMemcpy() ? CopyByLoop : CopyInPieces)(to, from, bytes);
  StreamBytes(to, from, bytes);
  FlushStreams();
}

}  // namespace tutti::core
