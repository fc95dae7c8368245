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
constexpr Duration kMaxCopy = 2s;

bool CmaCopy(decltype(process_vm_readv)* call, pid_t pid, void* local, uint64_t remote,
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

bool PeerMemory::ProbeCma() const {
  const ino_t my_namespace = segment_.mine().pid_namespace;
  const Arena& peer = segment_.arena((segment_.rank() + 1) % segment_.ranks());
  // In another namespace the same number is another process.
  if (my_namespace == 0 || peer.pid_namespace != my_namespace) return false;
  uint64_t word = 0;
  return CmaCopy(process_vm_readv, peer.pid, &word, peer.probe_address, sizeof word) &&
         word == peer.probe_value &&
         CmaCopy(process_vm_writev, peer.pid, &word, peer.probe_address, sizeof word);
}

[[gnu::hot]] RemoteAddress PeerMemory::Locate(const Convertor& buffer) const {
  if (!buffer.contiguous()) return {};
  if (heap_ != nullptr && heap_->Owns(buffer.data())) {
    return {heap_->OffsetOf(buffer.data()), RemoteAddress::kSharedHeap};
  }
  if (!cma_) return {};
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

bool PeerMemory::Pull(int peer, const ReadyToSend& rts, const ByteRange& range,
                      const Incoming& receive) const {
  const Access access(segment_, peer);
  if (!access.granted()) return false;
  const RemoteAddress& source = rts.source;
  if (source.space == RemoteAddress::kSharedHeap) {
    const std::byte* bytes = InHeap(peer, source, range);
    if (bytes != nullptr) receive.Deliver(range.position, {bytes, range.bytes});
    return bytes != nullptr;
  }
  const auto read_to = [&](std::byte* local) {
    return cma_ && CmaCopy(process_vm_readv, access.pid(), local, source.value + range.position,
                           range.bytes);
  };
  if (receive.takes_raw_bytes()) return read_to(receive.data.data() + range.position);
  const PooledBytes bounce(blocks_, range.bytes);
  if (!read_to(bounce.data())) return false;
  receive.Deliver(range.position, {bounce.data(), range.bytes});
  return true;
}

bool PeerMemory::Push(int peer, const RemoteAddress& destination, const ByteRange& range,
                      const Convertor& data) const {
  const Access access(segment_, peer);
  if (!access.granted()) return false;
  if (destination.space == RemoteAddress::kSharedHeap) {
    std::byte* to = InHeap(peer, destination, range);
    if (to != nullptr) data.Pack(range.position, {to, range.bytes});
    return to != nullptr;
  }
  return cma_ && data.contiguous() &&
         CmaCopy(process_vm_writev, access.pid(), data.data() + range.position,
                 destination.value + range.position, range.bytes);
}

void PeerMemory::Close() const {
  segment_.mine().closed.store(true);
  const Instant deadline = Clock::now() + kMaxCopy;
  for (int peer = 0; peer < segment_.ranks(); ++peer) {
    while (segment_.arena(peer).copying_with.load() == segment_.rank() && segment_.IsAlive(peer) &&
           Clock::now() < deadline) {
      sched_yield();
    }
  }
}

}  // namespace tutti::core::shm
