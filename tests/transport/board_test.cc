#include "transport/board.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <memory>
#include <random>

namespace tutti::core {
namespace {

class Boards {
 public:
  static constexpr int kRanks = 3;
  static constexpr size_t kBlocks = 8;

  Boards()
      : memory_(static_cast<std::byte*>(std::aligned_alloc(kEach, kRanks * kEach)), std::free) {
    std::fill_n(memory_.get(), kRanks * kEach, std::byte{});
    std::vector<Board::Seat> seats(kRanks);
    for (int rank = 0; rank < kRanks; ++rank)
      seats[rank] = {rank, memory_.get() + rank * kEach, &presence_};
    for (int rank = 0; rank < kRanks; ++rank)
      owners_.push_back(boards_.emplace_back(seats, rank, kBlocks).PeerOf(0));
  }

  Board& owner() { return boards_.front(); }
  void Release(int reader, int lease) { Board::Reading(owners_[reader], lease).Release(); }

 private:
  static constexpr size_t kEach = 1 << 20;

  std::unique_ptr<std::byte, decltype(&std::free)> memory_;
  Presence presence_;
  std::deque<Board> boards_;
  std::deque<Board::Peer> owners_;  // As each rank sees rank 0.
};

// Readers release in any order, also before the lease is closed, and often enough for counts to
// wrap.
TEST(Board, NeverReusesAnIndexOrRoomThatIsStillRead) {
  struct Post {
    int lease;
    size_t index;
    std::span<std::byte> bytes;
    std::byte mark;
    unsigned readers;  // A bit for each that has yet to release it.
    bool closed;
  };
  constexpr int kReleasesOfEach = 300;
  Boards boards;
  std::mt19937 random(1);
  std::vector<Post> posts;
  size_t granted = 0;
  for (int turn = 0; turn < 100000; ++turn) {
    if (random() % 4 == 0) {
      const size_t index = random() % Board::kIndices;
      const size_t bytes = 64 + random() % (random() % 4 == 0 ? 70000 : 1000);
      const int lease = boards.owner().Lease(1, index, Board::RoomFor(bytes));
      ASSERT_TRUE(lease != Board::kNoLease || !posts.empty());
      if (lease == Board::kNoLease) continue;
      ASSERT_EQ(std::ranges::count(posts, index, &Post::index) +
                    std::ranges::count(posts, lease, &Post::lease),
                0);
      std::byte* start = boards.owner().Allocate(lease, bytes, random() % 2 == 0);
      posts.push_back({lease,
                       index,
                       {start, start != nullptr ? bytes : 0},
                       std::byte(++granted),
                       0b110,
                       false});
      std::ranges::fill(posts.back().bytes, posts.back().mark);
    } else if (!posts.empty()) {
      const auto post = posts.begin() + static_cast<ptrdiff_t>(random() % posts.size());
      ASSERT_TRUE(post->bytes.empty() ||
                  (post->bytes.front() == post->mark && post->bytes.back() == post->mark));
      const int actor = static_cast<int>(random() % Boards::kRanks);
      if (actor == 0 && !std::exchange(post->closed, true))
        boards.owner().Close(post->lease, 2 * kReleasesOfEach);
      for (int i = 0; (post->readers >> actor & 1) != 0 && i < kReleasesOfEach; ++i)
        boards.Release(actor, post->lease);
      post->readers &= ~(1U << actor);
      if (post->closed && post->readers == 0) posts.erase(post);
    }
  }
  EXPECT_GT(granted, 5000);
}

TEST(Board, KnowsWhichContextHoldsItsRoom) {
  Boards boards;
  Board& board = boards.owner();
  const size_t all = Boards::kBlocks * Board::kBlockBytes;
  const int lease = board.Lease(7, 0, all);
  ASSERT_NE(board.Allocate(lease, all, false), nullptr);
  board.Close(lease, 1);
  EXPECT_EQ(board.Lease(8, 1, all), Board::kNoLease);
  EXPECT_TRUE(board.LacksBlocksOf(7, 200) && !board.LacksBlocksOf(8, 200));
  EXPECT_FALSE(board.LacksBlocksOf(7, 0));  // That index is taken.
  boards.Release(1, lease);
  EXPECT_NE(board.Lease(8, 1, all), Board::kNoLease);
  EXPECT_FALSE(board.LacksBlocksOf(7, 200));
}

}  // namespace
}  // namespace tutti::core
