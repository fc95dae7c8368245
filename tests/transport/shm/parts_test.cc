#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <random>
#include <set>
#include <vector>

#include "transport/shm/claims.h"
#include "transport/shm/segment.h"
#include "transport/shm/shared_heap.h"
#include "transport/shm/staging.h"

namespace tutti::core::shm {
namespace {

TEST(Claims, GiveEveryByteToOneSide) {
  std::mt19937_64 random(1);
  for (const size_t bytes : {size_t{1}, size_t{4096}, size_t{1'000'003}, (size_t{5} << 30) + 8}) {
    const Claims::Key key{7, bytes};
    Claims claims;
    claims.Reset(key);
    size_t front = 0;
    size_t back = bytes;
    while (front < back) {
      const size_t wish = random() % (bytes / 8 + 1);
      if (random() % 2 == 0) {
        const ByteRange range = claims.ClaimFront(key, wish);
        ASSERT_EQ(range.position, front);
        front += range.bytes;
        continue;
      }
      const ByteRange range = claims.ClaimBack(key, wish);
      ASSERT_EQ(range.position + range.bytes, back);
      if (random() % 4 == 0) {
        claims.ReturnBack(key, range);
      } else {
        back = range.position;
      }
    }
    EXPECT_EQ(front, back);
    EXPECT_EQ(claims.ClaimBack(key, bytes).bytes, 0);
  }
}

TEST(Claims, RefuseAnEarlierOffer) {
  Claims claims;
  claims.Reset({8, 1 << 20});
  EXPECT_EQ(claims.ClaimBack({7, 1 << 20}, 4096).bytes, 0);
}

TEST(StagingBuffers, HandsOutEveryBufferOnceBeforeItRunsOut) {
  const auto arena = std::make_unique<Arena>();
  StagingBuffers staging(*arena);
  std::set<uint8_t> taken;
  for (size_t i = 0; i < kStagingBuffers; ++i) {
    taken.insert(staging.Take(PacketKind::kData));
  }
  EXPECT_EQ(taken.size(), kStagingBuffers);
  EXPECT_FALSE(taken.contains(kNoBuffer));
  EXPECT_EQ(staging.Take(PacketKind::kData), kNoBuffer);
}

// Readers hold their references for a while, so blocks come free out of order.
size_t ResidentBytes(const FileDescriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status.st_blocks * 512;
}

TEST(SharedHeap, KeepsThePagesOfSmallHolesUntilTheyJoin) {
  constexpr size_t kBytes = 64 << 10;
  const FileDescriptor file(memfd_create("test", 0));
  ASSERT_EQ(ftruncate(file.get(), 16 << 20), 0);
  SharedHeap heap(FileDescriptor(dup(file.get())), 0, 1);
  std::vector<void*> blocks(21);
  for (void*& block : blocks) block = std::memset(heap.Allocate(kBytes, 1), 1, kBytes);
  for (size_t i = 1; i < blocks.size(); i += 2) heap.Free(blocks[i]);
  EXPECT_GE(ResidentBytes(file), blocks.size() * kBytes);
  for (size_t i = 0; i < blocks.size(); i += 2) {
    EXPECT_EQ(std::count(static_cast<char*>(blocks[i]), static_cast<char*>(blocks[i]) + kBytes, 1),
              kBytes);
    heap.Free(blocks[i]);
  }
  EXPECT_EQ(ResidentBytes(file), 0);
}

TEST(SharedHeap, KeepsASparseBlockSparseAndReturnsItsPages) {
  constexpr size_t kBytes = 16 << 20;
  const FileDescriptor file(memfd_create("test", 0));
  ASSERT_EQ(ftruncate(file.get(), 2 * kBytes), 0);
  SharedHeap heap(FileDescriptor(dup(file.get())), 0, 1);
  auto* block = static_cast<std::byte*>(heap.Allocate(kBytes, 1));
  block[kBytes / 2] = std::byte{1};
  EXPECT_GT(ResidentBytes(file), 0);
  EXPECT_LT(ResidentBytes(file), kBytes / 4);
  heap.Free(block);
  EXPECT_EQ(ResidentBytes(file), 0);
}

TEST(SharedHeap, MapsOnlyWhatIsUsedAndShowsItToAPeer) {
  const auto mapped_mib = [] {
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    return pages * getpagesize() >> 20;
  };
  const FileDescriptor file(memfd_create("test", 0));
  ASSERT_EQ(ftruncate(file.get(), static_cast<off_t>(SharedHeap::FileBytes(2))), 0);
  const size_t before = mapped_mib();
  SharedHeap peer(FileDescriptor(dup(file.get())), 0, 2);
  SharedHeap owner(FileDescriptor(dup(file.get())), 1, 2);
  constexpr size_t kBytes = 5 << 20;
  for (size_t blocks = 1; blocks <= 8; ++blocks) {
    auto* block = static_cast<std::byte*>(owner.Allocate(kBytes, 1));
    ASSERT_TRUE(owner.Owns(block + kBytes - 1));
    block[kBytes - 1] = static_cast<std::byte>(blocks);
    EXPECT_EQ(peer.View(1, owner.OffsetOf(block), kBytes)[kBytes - 1], block[kBytes - 1]);
    EXPECT_LE(mapped_mib() - before, 2 * 5 * blocks + 16);
  }
  EXPECT_EQ(peer.View(1, owner.region_bytes(), 1), nullptr);
}

TEST(Segment, GivesEveryRingAndAreaAPlaceOfItsOwn) {
  for (const int ranks : {2, 17, 128, 300, 2000}) {
    const size_t arena_bytes = Segment::FileBytes(ranks).value_or(0) / ranks;
    void* base = mmap(nullptr, arena_bytes * ranks, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int rank = ranks / 2;
    const Segment segment({}, static_cast<std::byte*>(base), rank, ranks);
    const auto* arena = reinterpret_cast<std::byte*>(&segment.mine());
    std::vector<std::pair<const std::byte*, size_t>> parts = {
        {arena, sizeof(Arena)}, {segment.BoardOf(rank).data(), segment.BoardOf(rank).size()}};
    for (int peer = 0; peer < ranks; ++peer) {
      if (peer == rank) continue;
      const Ring ring = segment.RingBetween(peer, rank);
      parts.emplace_back(reinterpret_cast<std::byte*>(ring.consumed), sizeof(ConsumedCount));
      parts.emplace_back(ring.slots, ring.length * ring.slot_bytes);
    }
    parts.emplace_back(arena + arena_bytes, 0);
    std::ranges::sort(parts);
    EXPECT_EQ(parts.front().first, arena);
    EXPECT_EQ(parts.back(), std::pair(arena + arena_bytes, size_t{0}));
    for (size_t i = 1; i < parts.size(); ++i) {
      ASSERT_LE(parts[i - 1].first + parts[i - 1].second, parts[i].first) << ranks;
    }
  }
}

TEST(Segment, TakesAtMostFourMebibytesForEachRank) {
  for (const int ranks : {2, 100, 256, 1024, 3000}) {
    EXPECT_LE(Segment::FileBytes(ranks).value_or(SIZE_MAX), ranks * (size_t{4} << 20)) << ranks;
  }
  EXPECT_EQ(Segment::FileBytes(100'000), std::nullopt);
}

}  // namespace
}  // namespace tutti::core::shm
