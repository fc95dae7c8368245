#include "transport/shm/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <span>

#include "base/populate.h"

namespace tutti::core::shm {
namespace {

constexpr size_t kPage = 64 << 10;  // The largest that Linux uses.

// The parts of an arena that shrink to make room for more ranks.
struct ArenaShape {
  size_t board_bytes() const { return Board::HeadBytes(ranks) + blocks * Board::kBlockBytes; }
  size_t ring_bytes() const { return sizeof(ConsumedCount) + size_t{slots} * slot_bytes; }

  int ranks;
  uint32_t slots = kMaxRingSlots;
  uint32_t slot_bytes = 512;
  size_t blocks = Board::kMaxBlocks;
};

size_t ArenaBytes(const ArenaShape& shape) {
  const size_t bytes = sizeof(Arena) + shape.board_bytes() + shape.ranks * shape.ring_bytes();
  return (bytes + kPage - 1) / kPage * kPage;
}

// Rings get shorter from about 60 ranks on, and narrower from about 250. The board gets smaller
// from about 1,300.
ArenaShape ShapeFor(int ranks) {
  ArenaShape shape = {ranks};
  const auto too_large = [&] { return ArenaBytes(shape) > kMaxArenaBytes; };
  while (too_large() && shape.slots > 8) shape.slots /= 2;
  while (too_large() && shape.slot_bytes > 128) shape.slot_bytes /= 2;
  while (too_large() && shape.slots > 4) shape.slots /= 2;
  while (too_large() && shape.blocks > 8) shape.blocks -= 2;
  return shape;
}

std::byte* EndOf(Arena& arena) { return reinterpret_cast<std::byte*>(&arena + 1); }

flock Lifeline(int rank) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

}  // namespace

std::optional<size_t> Segment::FileBytes(int ranks) {
  const size_t arena_bytes = ArenaBytes(ShapeFor(ranks));
  if (arena_bytes > kMaxArenaBytes) return std::nullopt;
  return arena_bytes * ranks;
}

std::unique_ptr<Segment> Segment::Join(FileDescriptor file, int rank, int ranks) {
  const size_t bytes = ArenaBytes(ShapeFor(ranks));
  flock lifeline = Lifeline(rank);
  if (fcntl(file.get(), F_SETLK, &lifeline) != 0) return nullptr;
  const size_t start = rank * bytes;
  const size_t rings = sizeof(Arena) + ShapeFor(ranks).board_bytes();
  const std::array<std::pair<size_t, size_t>, 2> parts = {
      {{start, sizeof(Arena) + Board::HeadBytes(ranks)}, {start + rings, bytes - rings}}};
  for (const auto& [offset, length] : parts) {
    if (posix_fallocate(file.get(), static_cast<off_t>(offset), static_cast<off_t>(length)) != 0)
      return nullptr;
  }
  void* base = mmap(nullptr, bytes * ranks, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (base == MAP_FAILED) return nullptr;
  auto segment =
      std::make_unique<Segment>(std::move(file), static_cast<std::byte*>(base), rank, ranks);
  for (const auto& [offset, length] : parts)
    Populate(static_cast<std::byte*>(base) + offset, length);
  new (&segment->mine()) Arena;
  for (int writer = 0; writer < ranks; ++writer) {
    new (segment->RingBetween(writer, rank).consumed) ConsumedCount;
  }
  return segment;
}

Segment::Segment(FileDescriptor file, std::byte* base, int rank, int ranks)
    : file_(std::move(file)),
      base_(base),
      rank_(rank),
      ranks_(ranks),
      arena_bytes_(ArenaBytes(ShapeFor(ranks))) {}

Segment::~Segment() { munmap(base_, arena_bytes_ * ranks_); }

Ring Segment::RingBetween(int writer, int reader) const {
  const ArenaShape shape = ShapeFor(ranks_);
  std::byte* start = EndOf(arena(reader)) + shape.board_bytes() + writer * shape.ring_bytes();
  return {.slots = start + sizeof(ConsumedCount),
          .consumed = reinterpret_cast<ConsumedCount*>(start),
          .length = shape.slots,
          .slot_bytes = shape.slot_bytes};
}

std::span<std::byte> Segment::BoardOf(int rank) const {
  return {EndOf(arena(rank)), ShapeFor(ranks_).board_bytes()};
}

Board Segment::MakeBoard(std::span<const int> world_ranks) const {
  std::vector<Board::Seat> seats(ranks_);
  for (int r = 0; r < ranks_; ++r)
    seats[r] = {world_ranks[r], BoardOf(r).data(), &arena(r).presence};
  return {std::move(seats), world_ranks[rank_], ShapeFor(ranks_).blocks};
}

void Segment::MapRingTo(int reader) const {
  Populate(RingBetween(rank_, reader).consumed, ShapeFor(ranks_).ring_bytes());
}

bool Segment::IsAlive(int rank) const {
  flock lifeline = Lifeline(rank);
  return fcntl(file_.get(), F_GETLK, &lifeline) != 0 || lifeline.l_type != F_UNLCK;
}

}  // namespace tutti::core::shm
