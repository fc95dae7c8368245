#include "transport/shm/route_rules.h"

namespace tutti::core::shm {
namespace {

constexpr size_t kLargestStagedFromHeap = 24 << 10;
// Larger buffers leave a core's own cache anyway, and then the peer gets at them cheaply.
constexpr size_t kLargestGaugedInHeap = 256 << 10;
constexpr size_t kLeastSharedWorkBytes = 32 << 10;

// A buffer that a peer has used in place has to come back before the program can use it again.
// Staging spares it that, and the wait for the peer's answer, at the price of a copy.
Route RouteFromHeap(const Outgoing& message, Placement placement) {
  const size_t bytes = message.data.size();
  if (bytes <= kLargestStagedFromHeap) return Route::kStaged;
  // In place, fresh operands would come from the distant cache, which is slower than memory.
  if (message.in_reduction && message.one_way && placement.far) return Route::kStaged;
  if (message.content != 0 || message.fills_caches) return Route::kSingleCopy;
  if (message.in_reduction && (placement.far || (!message.one_way && bytes <= kUnaskedBytes))) {
    return Route::kStaged;
  }
  // Crowded ranks take turns, so fewer copies always win.
  return placement.crowded || bytes > kLargestGaugedInHeap ? Route::kSingleCopy : Route::kAuto;
}

// The kernel cannot combine, so that takes two copies either way. And up to kUnaskedBytes a sender
// can be done before its receiver comes.
Route RouteFromProcess(const Outgoing& message) {
  const bool staged =
      message.content != 0 || message.in_reduction || message.data.size() <= kUnaskedBytes;
  return staged ? Route::kStaged : Route::kAuto;
}

}  // namespace

[[gnu::hot]] Route RouteOf(const Outgoing& message, RemoteAddress::Space source,
                           Placement placement) {
  if (source == RemoteAddress::kUnreachable) return Route::kStaged;
  if (message.route != Route::kAuto) return message.route;
  return source == RemoteAddress::kSharedHeap ? RouteFromHeap(message, placement)
                                              : RouteFromProcess(message);
}

// A sender that pushes keeps its own lines. The readers of a fan-out do best all at once.
[[gnu::hot]] Copier CopierOf(const Outgoing& message, RemoteAddress::Space source,
                             Placement placement) {
  const bool may_push = source == RemoteAddress::kSharedHeap && message.content == 0;
  if (!message.one_way) return may_push ? Copier::kSender : Copier::kReceiver;
  if (may_push && placement.far && !message.outgrows_caches) return Copier::kSender;
  return message.data.size() >= kLeastSharedWorkBytes ? Copier::kBoth : Copier::kReceiver;
}

// A single copy draws the buffer's lines to the receiver, and from a distant core they are slow to
// take back. Staging buffers push the program's data out of a cache that is full. Either costs
// about half as much as the copying.
Duration WithAftermath(Duration spent, bool staged, const Outgoing& message, Placement placement) {
  return (staged ? message.fills_caches : placement.far) ? spent * 3 / 2 : spent;
}

}  // namespace tutti::core::shm
