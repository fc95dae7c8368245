// Keeps track of the blocking call that each thread is in, for the watchdog and `tutti status`. The
// call itself reaches the native MPI as it is.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <vector>

#include "comm/engine.h"
#include "comm/native_call.h"
#include "mpi/handles/communicators.h"
#include "mpi/preload/entry_points.h"

namespace tutti::core::mpi {

// A thread writes its own with no lock. A reader takes only what stays the same for a while.
struct alignas(kCacheLine) BlockingSlot {
  struct Envelope {
    std::atomic<int> peer = MPI_PROC_NULL;
    std::atomic<int> tag = 0;
  };

  std::atomic<uint32_t> changes = 0;  // Odd during a call.
  std::atomic<Entry> entry = Entry::kEnd;
  std::atomic<const void*> site = nullptr;
  std::atomic<MPI_Comm> comm = MPI_Comm{};
  Envelope to;
  Envelope from;
};

class BlockingCalls final : private NativeCallSource {
 public:
  // Without the engine lock.
  BlockingCalls(Engine& engine, Communicators& communicators);
  BlockingCalls(const BlockingCalls&) = delete;
  BlockingCalls& operator=(const BlockingCalls&) = delete;
  ~BlockingCalls();

  static void AdmitThreads() { concurrent_ = true; }
  static BlockingSlot& OwnSlot() { return concurrent_ ? SlotOfThisThread() : slots_[0]; }

 private:
  // Further threads share these, which can only blur a report.
  static constexpr size_t kSlots = 64;

  struct Sighting {
    uint32_t changes = 0;
    Instant since;
  };

  static BlockingSlot& SlotOfThisThread();
  std::vector<NativeCall> Lasting(Instant now) override;

  static inline bool concurrent_ = false;
  static inline constinit std::array<BlockingSlot, kSlots> slots_;

  Engine& engine_;
  Communicators& communicators_;
  std::array<Sighting, kSlots> sightings_;
};

// Lives for as long as the call.
class BlockingCall {
 public:
  struct Envelope {
    int peer;
    int tag;
  };
  static constexpr Envelope kNone = {MPI_PROC_NULL, 0};

  [[gnu::always_inline]] BlockingCall(Entry entry, const void* site, MPI_Comm comm,
                                      Envelope to = kNone, Envelope from = kNone) {
    slot_.entry.store(entry, kRelaxed);
    slot_.site.store(site, kRelaxed);
    slot_.comm.store(comm, kRelaxed);
    slot_.to.peer.store(to.peer, kRelaxed);
    slot_.to.tag.store(to.tag, kRelaxed);
    slot_.from.peer.store(from.peer, kRelaxed);
    slot_.from.tag.store(from.tag, kRelaxed);
    slot_.changes.store((slot_.changes.load(kRelaxed) + 1) | 1, std::memory_order_release);
  }
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;
  ~BlockingCall() { slot_.changes.store((slot_.changes.load(kRelaxed) | 1) + 1, kRelaxed); }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  BlockingSlot& slot_ = BlockingCalls::OwnSlot();
};

}  // namespace tutti::core::mpi
