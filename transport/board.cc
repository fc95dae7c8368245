#include "transport/board.h"

#include <algorithm>
#include <utility>

#include "base/populate.h"

namespace tutti::core {
namespace {

constexpr size_t kLargestPage = 64 << 10;
constexpr size_t kLinesPerPage = 64;
// A longer copy overwrites whole lines without fetching them, which is faster than a prefetch.
constexpr size_t kMaxPrefetchedNoteBytes = 3 << 10;
// With so many in use, look for released blocks first. What cycles then stays in a cache.
constexpr int kWarmBlocks = 8;

}  // namespace

// The owner's counts for each writer follow it.
struct Board::Head {
  // Each seat's slots start on another line of a page, or a reader's loads would share a cache set.
  std::array<Slot, kSteps * kIndices + kLinesPerPage> slots;
  std::array<std::byte, kLeases * kNoteBytes> notes;
};

size_t Board::HeadBytes(size_t ranks) {
  return (sizeof(Head) + ranks * sizeof(Counts) + kLargestPage - 1) / kLargestPage * kLargestPage;
}

Board::Board(std::vector<Seat> seats, int rank, size_t blocks)
    : seats_(std::move(seats)),
      own_seat_(SeatOf(rank)),
      own_slots_(SlotsAt(own_seat_)),
      notes_(seats_[own_seat_].memory + offsetof(Head, notes)),
      blocks_(seats_[own_seat_].memory + HeadBytes(seats_.size())),
      block_count_(blocks) {}

size_t Board::SeatOf(int rank) const {
  return std::ranges::lower_bound(seats_, rank, {}, &Seat::rank) - seats_.begin();
}

Board::Slot* Board::SlotsAt(size_t seat) const {
  return reinterpret_cast<Slot*>(seats_[seat].memory) + seat % kLinesPerPage;
}

Board::Counts* Board::CountsAt(size_t seat) const {
  return reinterpret_cast<Counts*>(seats_[seat].memory + sizeof(Head));
}

Board::Peer Board::PeerOf(int rank) const {
  const size_t seat = SeatOf(rank);
  return {rank, SlotsAt(seat), CountsAt(own_seat_)[seat].data(), seats_[seat].presence};
}

// The old tag is gone before a new header shows; see Slot::Publish.
std::optional<uint16_t> Board::SignatureAt(int rank, size_t slot_number, uint64_t tag) const {
  const Slot& slot = SlotsAt(SeatOf(rank))[slot_number];
  if (slot.tag.load(std::memory_order_acquire) != tag) return std::nullopt;
  const Slot::Header header = slot.header.load(std::memory_order_acquire);
  if (slot.tag.load(std::memory_order_relaxed) != tag) return std::nullopt;
  return header.signature;
}

int Board::LeaseAfterSweep(uint64_t context, size_t index, size_t room) {
  const size_t blocks = room <= kNoteBytes ? 0 : std::min(room / kBlockBytes + 1, block_count_);
  const auto fits = [&] { return IsFree(index) && promised_blocks_ + blocks <= block_count_; };
  if (!fits() || std::popcount(blocks_in_use_) >= kWarmBlocks) Sweep();
  return fits() ? Grant(context, index, blocks) : kNoLease;
}

bool Board::LacksBlocksOf(uint64_t context, size_t index) const {
  if (!IsFree(index)) return false;
  for (uint64_t rest = leased_; rest != 0; rest &= rest - 1) {
    const Record& record = leases_[std::countr_zero(rest)];
    if (record.context == context && record.promised_blocks != 0) return true;
  }
  return false;
}

std::byte* Board::AllocateBlocks(Record& record, size_t bytes, bool from_the_end) {
  const size_t count = (bytes + kBlockBytes - 1) / kBlockBytes;
  if (count > block_count_) return nullptr;
  const auto starts_of_gaps = [&] {
    uint64_t starts = ~blocks_in_use_ & ((uint64_t{1} << block_count_) - 1);
    for (size_t i = 1; i < count; ++i) starts &= starts >> 1;
    return starts;
  };
  if (starts_of_gaps() == 0) Sweep();
  const uint64_t starts = starts_of_gaps();
  if (starts == 0) return nullptr;
  const int first = from_the_end ? 63 - std::countl_zero(starts) : std::countr_zero(starts);
  const uint64_t blocks = ((uint64_t{1} << count) - 1) << first;
  std::byte* start = blocks_ + first * kBlockBytes;
  if ((blocks & ~blocks_committed_) != 0 && !Populate(start, count * kBlockBytes)) return nullptr;
  blocks_committed_ |= blocks;
  blocks_in_use_ |= blocks;
  record.blocks |= blocks;
  return start;
}

[[gnu::hot]] void Board::Close(int lease, uint64_t releases) {
  if (releases == 0) return End(lease);
  Record& record = leases_[lease];
  if ((record.blocks | record.promised_blocks) != 0) {
    const uint32_t taken = std::popcount(record.blocks);
    promised_blocks_ = promised_blocks_ + taken - std::exchange(record.promised_blocks, taken);
  }
  releases_due_[lease / kCountsPerWord] += releases * OneFor(lease);
  closed_ |= uint64_t{1} << lease;
  // The next piece is likely to be like this one, and nobody reads its room yet.
  if (leased_ == ~uint64_t{0} || record.note_bytes > kMaxPrefetchedNoteBytes) return;
  const std::byte* next = &notes_[std::countr_one(leased_) * kNoteBytes];
  for (size_t at = 0; at < record.note_bytes; at += kCacheLine) PrefetchForWriting(next + at);
}

[[gnu::flatten]] void Board::Sweep() {
  constexpr uint64_t kCountMask = (uint64_t{1} << kCountBits) - 1;
  constexpr uint64_t kLeasesOfAWord = (uint64_t{1} << kCountsPerWord) - 1;
  for (size_t seat = 0; seat < seats_.size(); ++seat) {
    __builtin_prefetch(&CountsAt(seat)[own_seat_].front());
    __builtin_prefetch(&CountsAt(seat)[own_seat_].back());
  }
  std::array<uint64_t, kCountWords> unreleased = releases_due_;
  for (size_t seat = 0; seat < seats_.size(); ++seat) {
    const Counts& counts = CountsAt(seat)[own_seat_];
#pragma GCC unroll 16
    for (size_t word = 0; word < kCountWords; ++word)
      unreleased[word] -= counts[word].load(std::memory_order_acquire);
  }
  for (size_t word = 0; word < kCountWords; ++word) {
    const uint64_t closed = closed_ >> (word * kCountsPerWord) & kLeasesOfAWord;
    if (closed == 0) continue;
    // An open lease's readers may be ahead of its count, and must not borrow from the next one.
    const uint64_t open = (leased_ >> (word * kCountsPerWord) & kLeasesOfAWord) & ~closed;
    uint64_t due = unreleased[word];
    for (size_t i = 0; i < kCountsPerWord; ++i) due += (open >> i & 1) * kCountMask * OneFor(i);
    for (size_t i = 0; i < kCountsPerWord; ++i) {
      if ((closed >> i & 1) != 0 && (due >> (i * kCountBits) & kCountMask) == 0)
        End(static_cast<int>(word * kCountsPerWord + i));
    }
  }
}

void Board::End(int lease) {
  const Record& record = leases_[lease];
  leased_ &= ~(uint64_t{1} << lease);
  closed_ &= ~(uint64_t{1} << lease);
  blocks_in_use_ &= ~record.blocks;
  promised_blocks_ -= record.promised_blocks;
  index_leased_[record.index] = false;
}

}  // namespace tutti::core
