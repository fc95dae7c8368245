#include "transport/shm/segment.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <new>

namespace tutti::core::shm {
namespace {

constexpr size_t kArenaBudget = 4 << 20;
constexpr size_t kPage = 64 << 10;  // The largest that Linux uses.

struct RingShape {
  size_t bytes() const { return sizeof(ConsumedCount) + size_t{length} * slot_bytes; }

  uint32_t length = kLongestRing;
  uint32_t slot_bytes = 512;
};

size_t ArenaBytes(const RingShape& ring, int ranks) {
  return (sizeof(Arena) + ranks * ring.bytes() + kPage - 1) / kPage * kPage;
}

// Rings get shorter from about a hundred ranks on, and narrower from about a thousand.
RingShape ShapeFor(int ranks) {
  RingShape ring;
  while (ArenaBytes(ring, ranks) > kArenaBudget && ring.length > 4) ring.length /= 2;
  while (ArenaBytes(ring, ranks) > kArenaBudget && ring.slot_bytes > 128) ring.slot_bytes /= 2;
  return ring;
}

flock Lifeline(int rank) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

}  // namespace

std::optional<size_t> Segment::FileBytes(int ranks) {
  const size_t arena_bytes = ArenaBytes(ShapeFor(ranks), ranks);
  if (arena_bytes > kArenaBudget) return std::nullopt;
  return arena_bytes * ranks;
}

std::unique_ptr<Segment> Segment::Join(FileDescriptor file, int rank, int ranks) {
  const size_t bytes = ArenaBytes(ShapeFor(ranks), ranks);
  flock lifeline = Lifeline(rank);
  if (fcntl(file.get(), F_SETLK, &lifeline) != 0 ||
      posix_fallocate(file.get(), static_cast<off_t>(rank * bytes), static_cast<off_t>(bytes)) !=
          0) {
    return nullptr;
  }
  void* base = mmap(nullptr, bytes * ranks, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (base == MAP_FAILED) return nullptr;
  auto segment =
      std::make_unique<Segment>(std::move(file), static_cast<std::byte*>(base), rank, ranks);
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
      arena_bytes_(ArenaBytes(ShapeFor(ranks), ranks)) {}

Segment::~Segment() { munmap(base_, arena_bytes_ * ranks_); }

Ring Segment::RingBetween(int writer, int reader) const {
  const RingShape shape = ShapeFor(ranks_);
  std::byte* start = reinterpret_cast<std::byte*>(&arena(reader) + 1) + writer * shape.bytes();
  return {.slots = start + sizeof(ConsumedCount),
          .consumed = reinterpret_cast<ConsumedCount*>(start),
          .length = shape.length,
          .slot_bytes = shape.slot_bytes};
}

bool Segment::IsAlive(int rank) const {
  flock lifeline = Lifeline(rank);
  return fcntl(file_.get(), F_GETLK, &lifeline) != 0 || lifeline.l_type != F_UNLCK;
}

}  // namespace tutti::core::shm
