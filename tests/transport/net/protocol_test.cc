// The network protocol on the simulated wire, which delays and reorders packets.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "tests/transport/net/exchange.h"
#include "transport/sim/simulated_network.h"

namespace tutti::core {
namespace {

constexpr size_t kPacketBytes = 512;

// One rank on each host, with a messenger and nothing above it.
class Hosts {
 public:
  Hosts(int count, uint64_t seed, bool rdma)
      : network_(Places(count), seed, {.packet_bytes = kPacketBytes, .rdma = rdma}) {
    for (int rank = 0; rank < count; ++rank) {
      Scheduler& scheduler = schedulers_.emplace_back(Threading::kSerialized, false);
      network_.Join(messengers_.emplace_back(scheduler, rank, count));
    }
  }

  Messenger& operator[](int rank) { return messengers_[rank]; }
  SimulatedNetwork& network() { return network_; }
  void Settle() {
    network_.RunUntil([] { return false; });
  }

 private:
  static std::vector<Place> Places(int count) {
    std::vector<Place> places(count);
    for (int host = 0; host < count; ++host) places[host].host = host;
    return places;
  }

  SimulatedNetwork network_;
  std::deque<Scheduler> schedulers_;
  std::deque<Messenger> messengers_;
};

const std::vector<size_t> kModestSizes = {0, 1, 511, 512, 513, 1024, 2560, 2561, 9000};

void ExpectExchange(uint64_t seed, bool rdma, std::span<const size_t> sizes) {
  Hosts hosts(2, seed, rdma);
  Exchange early(hosts[0], sizes);
  Exchange late(hosts[1], sizes);
  early.StartReceives();
  early.StartSends();
  late.StartSends();
  hosts.Settle();
  late.StartReceives();
  hosts.Settle();
  EXPECT_EQ(early.Check(), absl::OkStatus()) << "seed " << seed;
  EXPECT_EQ(late.Check(), absl::OkStatus()) << "seed " << seed;
}

class Protocol : public testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(WithoutAndWithRdma, Protocol, testing::Bool());

TEST_P(Protocol, DeliversEveryKindOfMessageInOrder) {
  ExpectExchange(0, GetParam(), SizesAround(kPacketBytes));
  for (uint64_t seed = 1; seed <= 20; ++seed) ExpectExchange(seed, GetParam(), kModestSizes);
}

TEST_P(Protocol, OnlyASmallSendFinishesBeforeItsReceive) {
  const std::vector<char> data(kPacketBytes + 1);
  std::array<Recorded<Outgoing>, 2> sends;
  Hosts hosts(2, 1, GetParam());
  sends[0].data = {data.data(), kPacketBytes};
  sends[1].data = {data.data(), data.size()};
  for (Outgoing& send : sends) hosts[1].Send(send);
  hosts.Settle();
  EXPECT_TRUE(sends[0].outcome);
  EXPECT_FALSE(sends[1].outcome);
}

TEST_P(Protocol, SendsWaitOnlyWhileTheirReceiverHasABacklog) {
  const size_t allowed = (kMaxBacklogBytes - 1) / BacklogOf(kPacketBytes) + 1;
  const std::vector<char> data(kPacketBytes, 'x');
  Hosts hosts(2, 1, GetParam());
  for (int flood = 0; flood < 2; ++flood) {
    std::vector<Recorded<Outgoing>> sends(allowed + 10);
    std::vector<Recorded<Incoming>> receives(sends.size());
    std::vector<char> landed(sends.size() * kPacketBytes);
    for (Outgoing& send : sends) {
      send.data = {data.data(), data.size()};
      hosts[1].Send(send);
    }
    hosts.Settle();
    const auto done = [](const auto& transfer) { return transfer.outcome.has_value(); };
    EXPECT_LE(std::ranges::count_if(sends, done), allowed);
    EXPECT_GE(std::ranges::count_if(sends, done), allowed / 2);
    for (size_t i = 0; i < receives.size(); ++i) {
      receives[i].peer = 1;
      receives[i].data = {&landed[i * kPacketBytes], kPacketBytes};
      hosts[0].Receive(receives[i]);
    }
    hosts.Settle();
    EXPECT_TRUE(std::ranges::all_of(sends, done));
    EXPECT_EQ(std::ranges::count(landed, 'x'), landed.size());
  }
}

TEST_P(Protocol, AKillAtAnyMomentEndsEveryTransferAndIsNamedEverywhere) {
  constexpr int kRanks = 6;
  constexpr int kVictim = 3;
  for (int seed = 0; seed < 20; ++seed) {
    Hosts hosts(kRanks, seed, GetParam());
    std::deque<Exchange> exchanges;
    for (int rank = 0; rank < kRanks; ++rank) {
      exchanges.emplace_back(hosts[rank], kModestSizes).StartReceives();
      exchanges.back().StartSends();
    }
    hosts.network().RunUntil([events = seed * 40]() mutable { return events-- == 0; });
    hosts.network().Kill(kVictim);
    hosts.Settle();
    for (int rank = 0; rank < kRanks; ++rank) {
      if (rank == kVictim) continue;
      EXPECT_TRUE(exchanges[rank].done()) << "seed " << seed;
      EXPECT_EQ(MessageOf(hosts[rank].failure()), "rank 3 died") << "seed " << seed;
    }
    hosts[kVictim].Fail(Error(Fault::kRequest, "its buffers are about to go"));
  }
}

TEST(Failure, ReachesRanksThatNobodyHasTalkedTo) {
  Hosts hosts(9, 1, /*rdma=*/false);
  const absl::Status cause = Error(Fault::kMismatch, "root: rank 4 passed 1");
  hosts[4].Fail(cause);
  hosts.Settle();
  for (int rank = 0; rank < 9; ++rank) EXPECT_EQ(hosts[rank].failure(), cause);
}

TEST(Failure, FollowsAPacketThatBreaksTheProtocol) {
  using enum PacketKind;
  const std::vector<std::pair<Header, size_t>> bad_packets = {
      {{.kind = kEager, .sender = 2}, 0},
      {{.kind = kEager, .sender = -1}, 0},
      {{.kind = kEager, .sender = 1, .number = 0}, 0},  // The ready-to-send's number again.
      {{.kind = static_cast<PacketKind>(99), .sender = 1}, 0},
      {{.kind = kReadyToSend, .sender = 1, .number = 1, .amount = 10}, 64},
      {{.kind = kReadyToGet, .sender = 1, .number = 1, .amount = 100}, kMaxKeyBytes + 1},
      {{.kind = kClearToSend, .sender = 1}, 0},
      {{.kind = kFetched, .sender = 1}, 0},
      {{.kind = kWritten, .sender = 1}, 0},
      {{.kind = kData, .sender = 1, .number = 7}, 64},
      {{.kind = kData, .sender = 1, .amount = 960}, 128},
      {{.kind = kData, .sender = 1, .amount = ~uint64_t{63}}, 128},
      {{.kind = kFailure, .sender = 1, .amount = 0}, 5}};
  for (const auto& [header, payload_bytes] : bad_packets) {
    std::vector<char> buffer(1024);
    Recorded<Incoming> receive;
    Hosts hosts(2, 1, /*rdma=*/false);
    receive.peer = 1;
    receive.data = {buffer.data(), buffer.size()};
    hosts[0].Receive(receive);
    hosts.network().Inject(0, {.kind = kReadyToSend, .sender = 1, .amount = buffer.size()}, {});
    hosts.network().Inject(0, header, std::vector<std::byte>(payload_bytes));
    hosts.network().RunUntil([events = 2]() mutable { return events-- == 0; });
    EXPECT_TRUE(MessageOf(hosts[0].failure()).ends_with("breaks the network protocol"));
    EXPECT_EQ(receive.outcome, hosts[0].failure());
  }
}

// Swallows every packet, and counts how often it is polled.
struct SilentWire final : Wire {
  WireTraits traits() const override { return {.packet_bytes = kPacketBytes}; }
  void Listen(WireListener&) override {}
  bool Start(WireOperation&) override { return true; }
  MemoryRegion* Register(std::span<std::byte>) override { return nullptr; }
  void Deregister(MemoryRegion&) override {}
  bool Poll() override {
    ++polls;
    return false;
  }
  std::optional<int> Arm() override { return -1; }
  void Close(const std::function<bool()>&) override {}

  int polls = 0;
};

TEST(Polling, LeavesTheWireAloneWhileNothingIsExpected) {
  Recorded<Outgoing> send;
  Recorded<Incoming> receive;
  Scheduler scheduler(Threading::kSerialized, /*crowded=*/false);
  Messenger messenger(scheduler, 0, 2);
  auto owned_wire = std::make_unique<SilentWire>();
  const SilentWire& wire = *owned_wire;
  auto owned_transport = std::make_unique<NetTransport>(messenger, std::move(owned_wire));
  Transport& transport = *owned_transport;
  messenger.Attach(std::move(owned_transport));
  const auto polls_the_wire = [&] {
    const int before = wire.polls;
    transport.Poll();
    return wire.polls != before;
  };

  send.peer = 1;
  messenger.Send(send);
  EXPECT_FALSE(polls_the_wire());
  for (const int peer : {1, kAnyPeer}) {
    receive.peer = peer;
    messenger.Receive(receive);
    EXPECT_TRUE(polls_the_wire());
    messenger.Withdraw(receive);
    EXPECT_FALSE(polls_the_wire());
  }
  const std::vector<char> large(kPacketBytes + 1);
  send.data = {large.data(), large.size()};
  messenger.Send(send);
  EXPECT_TRUE(polls_the_wire());
}

TEST(Simulation, ASeedDecidesEverything) {
  const auto duration_with = [](uint64_t seed) {
    Hosts hosts(2, seed, /*rdma=*/true);
    std::array<Exchange, 2> exchanges = {{{hosts[0], kModestSizes}, {hosts[1], kModestSizes}}};
    for (Exchange& exchange : exchanges) exchange.StartSends();
    for (Exchange& exchange : exchanges) exchange.StartReceives();
    EXPECT_TRUE(
        hosts.network().RunUntil([&] { return std::ranges::all_of(exchanges, &Exchange::done); }));
    return hosts.network().now().count();
  };
  EXPECT_EQ(duration_with(1), duration_with(1));
  EXPECT_NE(duration_with(1), duration_with(2));
}

}  // namespace
}  // namespace tutti::core
