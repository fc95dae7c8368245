#include "transport/shm/peer_memory.h"

#include <sched.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "base/clock.h"
#include "base/valgrind.h"

namespace tutti::core::shm {
namespace {

using namespace std::chrono_literals;

// A peer that is stopped in the middle of a copy must not hold up the report of a failure.
constexpr Duration kLongestCopy = 2s;

bool KernelCopy(decltype(process_vm_readv)* call, pid_t pid, void* local, uint64_t remote,
                size_t bytes) {
  const iovec here{local, bytes};
  const iovec there{reinterpret_cast<void*>(remote), bytes};
  return call(pid, &here, 1, &there, 1, 0) == static_cast<ssize_t>(bytes);
}

}  // namespace

class PeerMemory::Access {
 public:
  Access(const Segment& segment, int peer) : mine_(segment.mine()), theirs_(segment.arena(peer)) {
    mine_.copying_with.store(peer);
  }
  ~Access() { mine_.copying_with.store(-1, std::memory_order_release); }

  bool granted() const { return !theirs_.closed.load(); }
  pid_t pid() const { return theirs_.pid; }

 private:
  Arena& mine_;
  const Arena& theirs_;
};

PeerMemory::PeerMemory(const Segment& segment, BlockPool& blocks)
    : segment_(segment), blocks_(blocks), probe_word_(std::make_unique<uint64_t>()) {
  std::random_device entropy;
  *probe_word_ = std::uniform_int_distribution<uint64_t>()(entropy);
  struct stat pid_namespace{};
  Arena& mine = segment.mine();
  mine.pid = getpid();
  mine.pid_namespace = stat("/proc/self/ns/pid", &pid_namespace) == 0 ? pid_namespace.st_ino : 0;
  mine.probe_address = reinterpret_cast<uint64_t>(probe_word_.get());
  mine.probe_value = *probe_word_;
}

bool PeerMemory::ProbeSingleCopy() const {
  const ino_t my_namespace = segment_.mine().pid_namespace;
  for (int rank = 0; rank < segment_.ranks(); ++rank) {
    const Arena& peer = segment_.arena(rank);
    // In another namespace the same number is another process.
    if (my_namespace == 0 || peer.pid_namespace != my_namespace) return false;
    uint64_t word = 0;
    if (!KernelCopy(process_vm_readv, peer.pid, &word, peer.probe_address, sizeof word) ||
        word != peer.probe_value ||
        !KernelCopy(process_vm_writev, peer.pid, &word, peer.probe_address, sizeof word)) {
      return false;
    }
  }
  return true;
}

[[gnu::hot]] RemoteAddress PeerMemory::Locate(const Convertor& buffer) const {
  if (!buffer.contiguous()) return {};
  if (heap_ != nullptr && heap_->Owns(buffer.data())) {
    return {heap_->OffsetOf(buffer.data()), RemoteAddress::kSharedHeap};
  }
  if (!single_copy_) return {};
  return {reinterpret_cast<uint64_t>(buffer.data()), RemoteAddress::kProcess};
}

// Null unless the whole range lies in the peer's part of the heap.
std::byte* PeerMemory::InHeap(int peer, const RemoteAddress& address,
                              const ByteRange& range) const {
  if (heap_ == nullptr || address.value > heap_->region_bytes()) return nullptr;
  std::byte* start = heap_->View(peer, address.value + range.position, range.bytes);
  if (start != nullptr) MarkWrittenByPeer(start, range.bytes);
  return start;
}

bool PeerMemory::Pull(int peer, const OfferPayload& offer, const ByteRange& range,
                      const Incoming& receive) const {
  const Access access(segment_, peer);
  if (!access.granted()) return false;
  const RemoteAddress& source = offer.source;
  if (source.space == RemoteAddress::kSharedHeap) {
    const std::byte* bytes = InHeap(peer, source, range);
    if (bytes != nullptr) receive.Deliver(range.position, {bytes, range.bytes}, offer.near);
    return bytes != nullptr;
  }
  const auto read_to = [&](std::byte* local) {
    return single_copy_ && KernelCopy(process_vm_readv, access.pid(), local,
                                      source.value + range.position, range.bytes);
  };
  if (receive.takes_raw_bytes()) return read_to(receive.data.data() + range.position);
  const PooledBytes bounce(blocks_, range.bytes);
  if (!read_to(bounce.data())) return false;
  receive.Deliver(range.position, {bounce.data(), range.bytes});
  return true;
}

bool PeerMemory::Push(int peer, const Destination& destination, const ByteRange& range,
                      const Outgoing& message, Stores stores) const {
  const Access access(segment_, peer);
  if (!access.granted()) return false;
  if (destination.data.space == RemoteAddress::kSharedHeap) {
    return PushInHeap(peer, destination, range, message, stores);
  }
  return single_copy_ && message.data.contiguous() && !destination.combines() &&
         KernelCopy(process_vm_writev, access.pid(), message.data.data() + range.position,
                    destination.data.value + range.position, range.bytes);
}

bool PeerMemory::PushInHeap(int peer, const Destination& destination, const ByteRange& range,
                            const Outgoing& message, Stores stores) const {
  // Mapping the operand later could move the destination.
  if (destination.combines() && InHeap(peer, destination.operand, range) == nullptr) return false;
  std::byte* to = InHeap(peer, destination.data, range);
  if (to == nullptr) return false;
  const Convertor part = message.data.Slice(range.position, range.bytes);
  if (!destination.combines()) {
    if (stores == Stores::kStreaming && part.contiguous() && range.bytes >= kLeastBulkBytes) {
      StreamBulk(to, part.data(), range.bytes);
    } else {
      part.Pack(0, {to, range.bytes});
    }
    return true;
  }
  const std::byte* theirs = InHeap(peer, destination.operand, range);
  if (message.combiner == nullptr || !part.contiguous()) return false;
  (*message.combiner)(destination.operand_first ? theirs : part.data(),
                      destination.operand_first ? part.data() : theirs, to, range.bytes,
                      destination.stores);
  return true;
}

void PeerMemory::Close() const {
  segment_.mine().closed.store(true);
  const Instant deadline = Clock::now() + kLongestCopy;
  for (int peer = 0; peer < segment_.ranks(); ++peer) {
    while (segment_.arena(peer).copying_with.load() == segment_.rank() && segment_.IsAlive(peer) &&
           Clock::now() < deadline) {
      sched_yield();
    }
  }
}

}  // namespace tutti::core::shm
