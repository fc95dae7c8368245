#include "transport/shm/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>
#include <span>

namespace tutti::core::shm {
namespace {

constexpr size_t kArenaBudget = 4 << 20;
constexpr size_t kPage = 64 << 10;  // The largest that Linux uses.

// What an arena holds for each peer.
struct PeerShape {
  size_t ring_bytes() const { return sizeof(ConsumedCount) + size_t{slots} * slot_bytes; }
  size_t area_bytes() const { return size_t{pair_buffers} * pair_buffer_bytes; }

  uint32_t slots = kMaxRingSlots;
  uint32_t slot_bytes = 512;
  uint8_t pair_buffers = kMaxPairBuffersEach;
  uint32_t pair_buffer_bytes = kStagingBufferBytes;
};

size_t ArenaBytes(const PeerShape& shape, int ranks) {
  const size_t bytes = sizeof(Arena) + ranks * (shape.area_bytes() + shape.ring_bytes());
  return (bytes + kPage - 1) / kPage * kPage;
}

// Pair buffers get fewer and smaller from about 14 ranks on, and go at about 240. Rings get shorter
// from about a hundred ranks on, and narrower from about a thousand.
PeerShape ShapeFor(int ranks) {
  constexpr uint32_t kSmallestPairBuffer = 4 << 10;
  constexpr uint32_t kShortestRingWithPairBuffers = 8;
  PeerShape shape;
  const auto too_large = [&] { return ArenaBytes(shape, ranks) > kArenaBudget; };
  while (too_large() && shape.pair_buffers > 1) --shape.pair_buffers;
  while (too_large() && shape.pair_buffer_bytes > kSmallestPairBuffer) shape.pair_buffer_bytes /= 2;
  while (too_large() && shape.slots > kShortestRingWithPairBuffers) shape.slots /= 2;
  if (too_large()) shape.pair_buffers = 0;
  while (too_large() && shape.slots > 4) shape.slots /= 2;
  while (too_large() && shape.slot_bytes > 128) shape.slot_bytes /= 2;
  return shape;
}

std::byte* EndOf(Arena& arena) { return reinterpret_cast<std::byte*>(&arena + 1); }

// A kernel before 5.14 refuses, and then the pages are mapped as they are used.
void MapNow(std::span<std::byte> bytes, int advice) {
  if (bytes.empty()) return;
  const size_t lead = reinterpret_cast<uintptr_t>(bytes.data()) % getpagesize();
  madvise(bytes.data() - lead, lead + bytes.size(), advice);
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
  MapNow({reinterpret_cast<std::byte*>(&segment->mine()), bytes}, MADV_POPULATE_WRITE);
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
  const PeerShape shape = ShapeFor(ranks_);
  std::byte* start =
      EndOf(arena(reader)) + ranks_ * shape.area_bytes() + writer * shape.ring_bytes();
  return {.slots = start + sizeof(ConsumedCount),
          .consumed = reinterpret_cast<ConsumedCount*>(start),
          .length = shape.slots,
          .slot_bytes = shape.slot_bytes};
}

PairBufferAreas Segment::PairBuffersWith(int peer) const {
  const PeerShape shape = ShapeFor(ranks_);
  const auto [lower, upper] = std::minmax(rank_, peer);
  return {.areas = {EndOf(arena(lower)) + upper * shape.area_bytes(),
                    EndOf(arena(upper)) + lower * shape.area_bytes()},
          .count = shape.pair_buffers,
          .pair_buffer_bytes = shape.pair_buffer_bytes};
}

void Segment::MapWayTo(int peer) const {
  const PairBufferAreas pair_buffers = PairBuffersWith(peer);
  const Ring ring = RingBetween(rank_, peer);
  MapNow(std::as_writable_bytes(std::span(arena(peer).staging)), MADV_POPULATE_READ);
  MapNow({pair_buffers.areas[peer < rank_ ? 0 : 1],
          size_t{pair_buffers.count} * pair_buffers.pair_buffer_bytes},
         MADV_POPULATE_WRITE);
  MapNow({ring.slots, size_t{ring.length} * ring.slot_bytes}, MADV_POPULATE_WRITE);
}

bool Segment::IsAlive(int rank) const {
  flock lifeline = Lifeline(rank);
  return fcntl(file_.get(), F_GETLK, &lifeline) != 0 || lifeline.l_type != F_UNLCK;
}

}  // namespace tutti::core::shm
