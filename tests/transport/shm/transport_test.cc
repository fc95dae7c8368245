// The ranks live in one thread, so a test decides exactly who makes progress.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "base/error.h"
#include "transport/shm/shm_transport.h"

namespace tutti::core::shm {
namespace {

template <class Direction>
struct Message final : Direction {
  Message(int other, std::span<uint32_t> memory) : words(memory) {
    this->peer = other;
    this->data = Convertor(words.data(), words.size_bytes());
  }
  void Finish(const absl::Status& outcome) override {
    status = outcome;
    finished = true;
  }

  std::span<uint32_t> words;
  absl::Status status;
  bool finished = false;
};

class ShmTransportTest : public testing::Test {
 protected:
  struct Rank {
    Rank(int rank, int ranks) : messenger(scheduler, rank, ranks) {}

    Scheduler scheduler{Threading::kSerialized, false};
    Messenger messenger;
    const Segment* segment = nullptr;
    Transport* transport = nullptr;
    std::shared_ptr<SharedHeap> heap;
  };

  enum class Buffers : uint8_t { kPrivate, kShared };

  static FileDescriptor FileOf(size_t bytes) {
    FileDescriptor file(memfd_create("test", 0));
    EXPECT_EQ(ftruncate(file.get(), static_cast<off_t>(bytes)), 0);
    return file;
  }

  void Connect(int count, Buffers buffers = Buffers::kPrivate) {
    const FileDescriptor file = FileOf(Segment::FileBytes(count).value_or(0));
    const FileDescriptor heap_file = FileOf(count * (size_t{64} << 20));
    std::vector<int> everybody(count);
    std::iota(everybody.begin(), everybody.end(), 0);
    for (const int r : everybody) {
      Rank& rank = ranks_.emplace_back(r, count);
      auto segment = Segment::Join(FileDescriptor(dup(file.get())), r, count);
      rank.segment = segment.get();
      PeerMemory memory(*segment, rank.scheduler.blocks());
      memory.EnableCma();
      if (buffers == Buffers::kShared) {
        rank.heap = std::make_shared<SharedHeap>(FileDescriptor(dup(heap_file.get())), r, count);
        memory.EnableSharedHeap(rank.heap);
      }
      auto transport = std::make_unique<ShmTransport>(rank.messenger, everybody, std::move(segment),
                                                      std::move(memory));
      rank.transport = transport.get();
      rank.messenger.Attach(std::move(transport));
    }
  }

  std::span<uint32_t> Allocate(int rank, size_t bytes) {
    const size_t words = bytes / sizeof(uint32_t);
    if (ranks_[rank].heap == nullptr) return private_buffers_.emplace_back(words);
    return {static_cast<uint32_t*>(ranks_[rank].heap->Allocate(bytes, 1)), words};
  }

  // From rank 0, or to it from rank 1.
  Message<Outgoing>& NewSend(int to, size_t bytes) {
    Message<Outgoing>& send = sends_.emplace_back(to, Allocate(to == 0 ? 1 : 0, bytes));
    std::iota(send.words.begin(), send.words.end(), sends_.size());
    send.one_way = true;
    return send;
  }

  Message<Outgoing>& Send(int to, size_t bytes, Route route) {
    Message<Outgoing>& send = NewSend(to, bytes);
    send.route = route;
    ranks_[to == 0 ? 1 : 0].messenger.Send(send);
    return send;
  }

  Message<Incoming>& NewReceive(int at, size_t bytes) {
    return receives_.emplace_back(at == 0 ? 1 : 0, Allocate(at, bytes));
  }

  Message<Incoming>& Receive(int at, size_t bytes) {
    Message<Incoming>& receive = NewReceive(at, bytes);
    ranks_[at].messenger.Receive(receive);
    return receive;
  }

  // Each rank goes on for as long as it can, so that it gets ahead of the other.
  void Exchange(size_t bytes_to_0, size_t bytes_to_1) {
    const size_t first = sends_.size();
    for (const int to : {0, 1}) {
      Message<Outgoing>& send = NewSend(to, to == 0 ? bytes_to_0 : bytes_to_1);
      send.one_way = false;
      send.route = Route::kStaged;
      ranks_[1 - to].messenger.Send(send);
      Receive(to, send.data.size());
    }
    for (size_t turn = 0; turn < (bytes_to_0 + bytes_to_1) / kStagingBufferBytes; ++turn) {
      Drive({static_cast<int>(turn % 2)});
    }
    for (const size_t i : {first, first + 1}) {
      EXPECT_TRUE(sends_[i].finished);
      ExpectDelivered(sends_[i], receives_[i]);
    }
  }

  void Forge(uint8_t buffer) {
    RingWriter writer(ranks_[0].segment->RingBetween(0, 1));
    writer.next().SetHeader(PacketKind::kEager, buffer, 8, {});
    writer.Publish();
  }

  // Until none of these ranks can do anything more.
  void Drive(std::initializer_list<int> active) {
    for (bool moved = true; moved;) {
      moved = false;
      for (const int rank : active) moved |= ranks_[rank].transport->Poll();
    }
  }

  static void ExpectDelivered(const Message<Outgoing>& send, const Message<Incoming>& receive) {
    EXPECT_TRUE(receive.finished && receive.status.ok()) << receive.status;
    EXPECT_TRUE(std::ranges::equal(receive.words, send.words));
  }

  static constexpr size_t kLarge = (1 << 20) + 4;
  std::deque<std::vector<uint32_t>> private_buffers_;
  std::deque<Message<Outgoing>> sends_;
  std::deque<Message<Incoming>> receives_;
  std::deque<Rank> ranks_;
};

TEST_F(ShmTransportTest, AReceiverDoesTheShareOfAnAbsentSender) {
  Connect(2);
  const auto& send = Send(1, kLarge, Route::kStaged);
  const auto& receive = Receive(1, kLarge);
  Drive({1});
  EXPECT_FALSE(receive.finished);
  ranks_[0].segment->mine().presence.unattended = true;
  ranks_[1].transport->OnStall(Duration::zero());
  Drive({1});
  ExpectDelivered(send, receive);
  Drive({0});
  EXPECT_TRUE(send.finished);
}

TEST_F(ShmTransportTest, StagesWhatTheKernelRefusesToCopy) {
  Connect(2);
  for (Rank& rank : ranks_) rank.segment->mine().pid = std::numeric_limits<pid_t>::max();
  const auto& send = Send(1, kLarge, Route::kSingleCopy);
  const auto& receive = Receive(1, kLarge);
  Drive({1, 0});
  ExpectDelivered(send, receive);
  EXPECT_TRUE(send.finished);
}

TEST_F(ShmTransportTest, ReachesOnePeerWhileOthersHoldEveryBuffer) {
  constexpr int kDeaf = kStagingBuffers / 4;
  Connect(kDeaf + 2);
  for (int peer = 1; peer <= kDeaf; ++peer) Send(peer, kLarge, Route::kStaged);
  Drive({0});
  const auto& send = Send(kDeaf + 1, kLarge, Route::kStaged);
  const auto& receive = Receive(kDeaf + 1, kLarge);
  Drive({0, kDeaf + 1});
  ExpectDelivered(send, receive);
}

TEST_F(ShmTransportTest, KeepsMessagesApartWhileBuffersAreReused) {
  Connect(2);
  std::mt19937 random(1);
  for (int round = 0; round < 40; ++round) {
    // Bursts leave all the pair buffers with one rank, and some messages arrive before their
    // receives.
    for (uint32_t burst = random() % 12; burst > 0; --burst) {
      const size_t bytes = sizeof(uint32_t) * (random() % (size_t{1} << (8 + random() % 9)));
      Send(static_cast<int>(random() % 4 == 0 ? round % 2 : 1 - round % 2), bytes, Route::kAuto);
    }
    if (round % 3 == 0) Drive({0, 1});
    for (size_t i = receives_.size(); i < sends_.size(); ++i) {
      Receive(sends_[i].peer, sends_[i].data.size());
    }
    Drive({0, 1});
  }
  for (size_t i = 0; i < sends_.size(); ++i) {
    EXPECT_TRUE(sends_[i].finished);
    ExpectDelivered(sends_[i], receives_[i]);
  }
}

TEST_F(ShmTransportTest, AnExchangeEndsWhoeverIsAhead) {
  Connect(2);
  for (const size_t bytes_to_0 : {kUnaskedBytes, kLarge, 3 * kLarge}) {
    for (const size_t bytes_to_1 : {3 * kLarge, kUnaskedBytes, kLarge}) {
      Exchange(bytes_to_0, bytes_to_1);
    }
  }
}

TEST_F(ShmTransportTest, ReadsInPlaceOnlyTheMessageThatIsNextAndFits) {
  Connect(2);
  for (const size_t bytes : {size_t{8}, size_t{256}, kEagerBytes}) {
    const auto& send = Send(1, bytes, Route::kAuto);
    const auto take = [&](const MatchKey& match_key, size_t expected) {
      return ranks_[1].messenger.TryReceive(
          0, match_key, expected, 3, [&](const std::byte* payload) {
            EXPECT_TRUE(std::ranges::equal(std::span(payload, bytes), std::as_bytes(send.words)));
          });
    };
    EXPECT_FALSE(take({.fragment_or_tag = 1}, bytes));
    EXPECT_FALSE(take({}, bytes - 4));
    EXPECT_TRUE(take({}, bytes));
    EXPECT_FALSE(take({}, bytes));
  }
}

TEST_F(ShmTransportTest, LeavesAMessageToTheReceiveThatWasPostedFirst) {
  Connect(2);
  const auto& receive = Receive(1, 8);
  const auto& send = Send(1, 8, Route::kAuto);
  EXPECT_FALSE(ranks_[1].messenger.TryReceive(0, {}, 8, 1, [](const std::byte*) {}));
  Drive({1});
  ExpectDelivered(send, receive);
}

TEST_F(ShmTransportTest, EitherRankAloneMakesASingleCopyOfEitherKindOfBuffer) {
  for (const Buffers buffers : {Buffers::kPrivate, Buffers::kShared}) {
    ranks_.clear();
    Connect(2, buffers);
    for (const int copier : {0, 1}) {
      const auto& send = Send(1, 4 * kLarge, Route::kSingleCopy);
      const auto& receive = Receive(1, 4 * kLarge);
      ranks_[1].transport->Poll();  // Matches the message.
      Drive({copier});
      EXPECT_TRUE(std::ranges::equal(receive.words, send.words));
      Drive({0, 1});
      EXPECT_TRUE(send.finished && receive.finished);
    }
  }
}

TEST_F(ShmTransportTest, RefusesAPacketThatPointsOutsideItsBuffer) {
  Connect(2);
  Forge(kStagingBuffers);
  const auto& receive = Receive(1, 8);
  Drive({1});
  EXPECT_EQ(MessageOf(receive.status), "rank 0 sent a damaged shared-memory packet");
}

}  // namespace
}  // namespace tutti::core::shm
