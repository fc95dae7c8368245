// Copies straight between two ranks' own buffers: by CMA (process_vm_readv), or by plain loads and
// stores where the buffer lies in the shared heap.
//
// A rank that gives up must know that no peer still touches its buffers. A copier stores
// `copying_with` and then loads the peer's `closed`; the peer stores `closed` and then loads
// `copying_with`. All four are sequentially consistent, so on any architecture either the copier
// stays out or the peer waits for the release that ends the copy.
#pragma once

#include <memory>

#include "transport/shm/claims.h"
#include "transport/shm/packet.h"
#include "transport/shm/segment.h"
#include "transport/shm/shared_heap.h"

namespace tutti::core::shm {

class PeerMemory {
 public:
  // Publishes what the others need to probe this rank.
  PeerMemory(const Segment& segment, BlockPool& blocks);

  // Whether the kernel really lets this rank read and write the next. Users, namespaces and
  // launchers divide the ranks into groups, so if any pair is barred, some pair of that ring is.
  bool ProbeCma() const;

  // Call these only if they hold on all ranks of the host.
  void EnableCma() { cma_ = true; }
  void EnableSharedHeap(std::shared_ptr<SharedHeap> heap) { heap_ = std::move(heap); }

  // How a peer can get at a buffer of this rank.
  RemoteAddress Locate(const Convertor& buffer) const;

  // False if the kernel refused or the peer has closed. `receive` then has not been combined into.
  bool Pull(int peer, const ReadyToSend& rts, const ByteRange& range,
            const Incoming& receive) const;
  bool Push(int peer, const RemoteAddress& destination, const ByteRange& range,
            const Convertor& data) const;

  // Keeps peers out of this rank's buffers from now on.
  void Close() const;

 private:
  class Access;

  std::byte* InHeap(int peer, const RemoteAddress& address, const ByteRange& range) const;

  const Segment& segment_;
  BlockPool& blocks_;
  std::shared_ptr<SharedHeap> heap_;
  bool cma_ = false;
  std::unique_ptr<uint64_t> probe_word_;
};

}  // namespace tutti::core::shm
