// Where a rank posts bytes for the other ranks of its host. It writes only its own board, and one
// write serves all readers. They find a post by arithmetic: its step and its piece's index give a
// slot, whose tag is the flag. A few bytes share the slot's line, and more lie where it points.
//
// One board serves all communicators. A piece of a call leases an index and some room, and the
// lease ends when all that it posted has been released. Each reader counts its releases on its own
// board, and the writer adds those counts up now and then.
//
// Ordering, on any architecture. Each word has one writer. The owner fills a post before it
// releases the tag, and a reader acquires the tag before it reads. A reader releases its count
// after its last read, and the owner acquires all counts before it reuses a slot or its room. A
// count only grows, and never beyond what was posted for that reader, so the sum is complete only
// when each part is. A tag names one piece of one call, so a stale slot is never taken for a post.
// tests/models/board.pml checks this.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/processor.h"
#include "coll/sched/presence.h"

namespace tutti::core {

class Board {
 public:
  static constexpr size_t kSteps = 9;
  static constexpr size_t kIndices = 256;
  static constexpr size_t kBlockBytes = 32 << 10;
  static constexpr size_t kMaxBlocks = 48;
  static constexpr int kNoLease = -1;

  struct alignas(kCacheLine) Slot {
    static constexpr size_t kUnit = 16;  // Of `distance`.
    static constexpr size_t kBytesBesideFlag = kCacheLine - kUnit;

    struct Header {
      uint64_t lease : 6;
      uint64_t distance : 20;  // From the slot to the post.
      uint64_t bytes : 22;
      uint64_t signature : 16;
    };

    void Publish(uint64_t its_tag, Header its_header) {
      tag.store(0, std::memory_order_relaxed);
      header.store(its_header, std::memory_order_release);
      tag.store(its_tag, std::memory_order_release);
    }
    const std::byte* DataOf(Header its_header) const {
      return reinterpret_cast<const std::byte*>(this) + size_t{its_header.distance} * kUnit;
    }

    std::atomic<uint64_t> tag;
    std::atomic<Header> header;
    std::array<std::byte, kBytesBesideFlag> beside_flag;
  };

  // A rank of this host, as its readers and writers see it.
  struct Peer {
    int rank = 0;                 // In the world.
    const Slot* slots = nullptr;  // Null if the host has no boards.
    std::atomic<uint64_t>* releases = nullptr;
    Presence* presence = nullptr;
  };

  // A post that this rank is reading.
  class Reading {
   public:
    Reading() = default;
    Reading(const Peer& writer, unsigned lease) : writer_(&writer), lease_(lease) {}

    Presence& writer() const { return *writer_->presence; }
    void Release() const {
      std::atomic<uint64_t>& counts = writer_->releases[lease_ / kCountsPerWord];
      counts.store(counts.load(std::memory_order_relaxed) + OneFor(lease_),
                   std::memory_order_release);
    }

   private:
    const Peer* writer_ = nullptr;
    unsigned lease_ = 0;
  };

  struct Seat {
    int rank;
    std::byte* memory;  // Zeroed, and aligned to a page.
    Presence* presence;
  };

  // A board's memory is a head, whose pages must exist, and blocks, which it commits as needed.
  static size_t HeadBytes(size_t ranks);

  // The seats are in the order of their ranks.
  Board(std::vector<Seat> seats, int rank, size_t blocks);

  std::span<const Seat> seats() const { return seats_; }
  Peer PeerOf(int rank) const;
  // For a rank that is no reader, and so may find the slot in reuse: only if the tag is there.
  std::optional<uint16_t> SignatureAt(int rank, size_t slot_number, uint64_t tag) const;
  static size_t SlotNumber(size_t step, size_t index) { return step * kIndices + index; }
  Slot& own_slot(size_t number) const { return own_slots_[number]; }

  // What a post takes of a lease. Only no post takes nothing.
  static size_t RoomFor(size_t bytes) {
    if (bytes <= Slot::kBytesBesideFlag) return bytes != 0 ? 1 : 0;
    const size_t unit = bytes <= kNoteBytes ? kCacheLine : kBlockBytes;
    return (bytes + unit - 1) / unit * unit;
  }
  // For posts of about `room` bytes in all. kNoLease if the index or the room is taken.
  int Lease(uint64_t context, size_t index, size_t room) {
    if (room > kNoteBytes || !IsFree(index)) [[unlikely]] {
      return LeaseAfterSweep(context, index, room);
    }
    return Grant(context, index, 0);
  }
  // Whether only blocks are lacking, and that context holds some.
  bool LacksBlocksOf(uint64_t context, size_t index) const;

  // Null if there is no room. Lines that a distant core has read are slow to write again, so they
  // are kept apart from those that only neighbours read.
  std::byte* Allocate(int lease, size_t bytes, bool for_distant_cores) {
    Record& record = leases_[lease];
    if (record.note_bytes + bytes > kNoteBytes)
      return AllocateBlocks(record, bytes, for_distant_cores);
    std::byte* start = &notes_[lease * kNoteBytes + record.note_bytes];
    record.note_bytes += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    return start;
  }

  // Nothing more will be posted. The lease ends after so many releases.
  void Close(int lease, uint64_t releases);
  // Ends the leases that are over. Leasing does that too, when it runs short.
  void Sweep();

 private:
  static constexpr size_t kLeases = 64;
  static constexpr size_t kNoteBytes = 4 << 10;  // Each lease has so much of its own.
  // A count may carry into the next. That cancels out, since less than 2^16 are ever due.
  static constexpr size_t kCountBits = 16;
  static constexpr size_t kCountsPerWord = 64 / kCountBits;
  static constexpr size_t kCountWords = kLeases / kCountsPerWord;

  struct Head;
  using Counts = std::array<std::atomic<uint64_t>, kCountWords>;

  struct Record {
    uint64_t context;
    uint64_t blocks;  // A bit for each.
    uint32_t index;
    uint32_t note_bytes;
    uint32_t promised_blocks;
  };

  static constexpr uint64_t OneFor(unsigned lease) {
    return uint64_t{1} << (lease % kCountsPerWord * kCountBits);
  }
  bool IsFree(size_t index) const { return leased_ != ~uint64_t{0} && !index_leased_[index]; }
  int Grant(uint64_t context, size_t index, uint32_t blocks) {
    const int lease = std::countr_one(leased_);
    leased_ |= uint64_t{1} << lease;
    index_leased_[index] = true;
    promised_blocks_ += blocks;
    leases_[lease] = {context, 0, static_cast<uint32_t>(index), 0, blocks};
    return lease;
  }
  int LeaseAfterSweep(uint64_t context, size_t index, size_t room);
  std::byte* AllocateBlocks(Record& record, size_t bytes, bool from_the_end);
  void End(int lease);
  size_t SeatOf(int rank) const;
  Slot* SlotsAt(size_t seat) const;
  Counts* CountsAt(size_t seat) const;

  const std::vector<Seat> seats_;
  const size_t own_seat_;
  Slot* const own_slots_;
  std::byte* const notes_;
  std::byte* const blocks_;
  const size_t block_count_;
  uint64_t leased_ = 0;  // These have a bit for each lease or block.
  uint64_t closed_ = 0;
  uint64_t blocks_in_use_ = 0;
  uint64_t blocks_committed_ = 0;
  size_t promised_blocks_ = 0;
  std::array<bool, kIndices> index_leased_{};
  std::array<uint64_t, kCountWords> releases_due_{};  // Since the start, packed like the counts.
  std::array<Record, kLeases> leases_{};
};

}  // namespace tutti::core
