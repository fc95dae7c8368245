// The UCX transport between real processes.
#include <gtest/gtest.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "base/error.h"
#include "base/file_descriptor.h"
#include "tests/transport/net/exchange.h"
#include "tests/transport/net/forked_ranks.h"

#ifndef __SANITIZE_ADDRESS__
namespace {
thread_local size_t allocations = 0;
}  // namespace

// Plain operator new and UCX both come through here.
extern "C" void* __libc_malloc(size_t bytes);  // NOLINT(bugprone-reserved-identifier)
extern "C" [[gnu::visibility("default")]] void* malloc(size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
#endif

namespace tutti::core {
namespace {

using namespace std::chrono_literals;
using Endings = std::vector<std::string>;

constexpr size_t kTcpPacketBytes = 256 << 10;
constexpr size_t kOtherPacketBytes = (8 << 10) - 256;

// More than the sockets hold, so that packets stay in flight. Only the pages written cost memory.
Convertor Flood() {
  static std::array<char, 16 << 20> zeros;
  return {zeros.data(), zeros.size()};
}

ForkedJob JobOf(int ranks, const char* transports, Toggle rdma = Toggle::kAuto) {
  ForkedJob job = {.ranks = ranks};
  job.settings.rdma = rdma;
  job.before_connecting = [transports](int) { setenv("UCX_TLS", transports, /*overwrite=*/1); };
  return job;
}

// Rank 0 receives late, so that it also meets every kind of message unexpected.
absl::Status ExchangeAll(const ForkedRank& self, size_t packet_bytes) {
  Exchange exchange(self.messenger(), SizesAround(packet_bytes));
  if (self.rank() != 0) exchange.StartReceives();
  exchange.StartSends();
  if (self.rank() == 0) {
    self.WaitUntil([end = Clock::now() + 100ms] { return Clock::now() > end; });
    exchange.StartReceives();
  }
  self.WaitUntil([&] { return exchange.done(); });
  return exchange.Check();
}

// Passes an error on only if it came between `earliest` and `latest` after the call.
absl::Status Timed(Duration earliest, Duration latest, const std::function<absl::Status()>& wait) {
  const Instant start = Clock::now();
  absl::Status status = wait();
  const Duration taken = Clock::now() - start;
  if (earliest <= taken && taken <= latest) return status;
  return Error(Fault::kLimit, "ended after " + std::to_string(taken / 1ms) + " ms");
}

void ExpectBlame(const std::string& ending, int rank) {
  EXPECT_TRUE(ending.starts_with("rank " + std::to_string(rank) + " (host ")) << ending;
  EXPECT_NE(ending.find("died, or the link to it was cut"), std::string::npos) << ending;
}

class UcxWithRdma : public testing::TestWithParam<Toggle> {};

INSTANTIATE_TEST_SUITE_P(OffAndOn, UcxWithRdma, testing::Values(Toggle::kOff, Toggle::kOn));

TEST_P(UcxWithRdma, DeliversEveryKindOfMessageOverTcp) {
  const auto body = [](const ForkedRank& self) { return ExchangeAll(self, kTcpPacketBytes); };
  EXPECT_EQ(RunForked(JobOf(2, "tcp", GetParam()), body), Endings(2, "ok"));
}

TEST_P(UcxWithRdma, DeliversEveryKindOfMessageWithSharedMemoryAlone) {
  const auto body = [](const ForkedRank& self) { return ExchangeAll(self, kOtherPacketBytes); };
  EXPECT_EQ(RunForked(JobOf(2, "self,sm", GetParam()), body), Endings(2, "ok"));
}

TEST_P(UcxWithRdma, SeesNewMemoryAtAnOldAddress) {
  const auto body = [](const ForkedRank& self) {
    constexpr size_t kBytes = 1 << 20;
    void* address = nullptr;
    absl::Status status;
    for (char round = 1; round <= 4; ++round) {
      const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address != nullptr ? MAP_FIXED : 0);
      address = mmap(address, kBytes, PROT_READ | PROT_WRITE, flags, -1, 0);
      const std::span memory(static_cast<char*>(address), kBytes);
      if (self.rank() == 0) std::ranges::fill(memory, round);
      status.Update(self.rank() == 0 ? self.Send(1, {address, kBytes})
                                     : self.Receive(0, {address, kBytes}));
      if (std::ranges::count(memory, round) != kBytes) status = Error(Fault::kBuffer, "stale data");
      munmap(address, kBytes);
    }
    return status;
  };
  EXPECT_EQ(RunForked(JobOf(2, "tcp", GetParam()), body), Endings(2, "ok"));
}

TEST_P(UcxWithRdma, NamesASenderThatIsKilledInMidTransfer) {
  const auto body = [](const ForkedRank& self) {
    self.Barrier().IgnoreError();
    if (self.rank() == 0) {
      return Timed(0s, 5s, [&] { return self.Receive(1, Flood()); });
    }
    Recorded<Outgoing> message;
    message.data = Flood();
    self.messenger().Send(message);
    std::this_thread::sleep_for(50ms);
    raise(SIGKILL);
    return absl::OkStatus();
  };
  ExpectBlame(RunForked(JobOf(2, "tcp", GetParam()), body)[0], 1);
}

// Not with RDMA: UCX's emulation of a get can abort when it answers a process that has died.
TEST(Ucx, NamesAReceiverThatIsKilledInMidTransfer) {
  const auto body = [](const ForkedRank& self) {
    if (self.rank() == 0) {
      return Timed(0s, 5s, [&] { return self.Send(1, Flood()); });
    }
    Recorded<Incoming> receive;
    receive.data = Flood();
    self.messenger().Receive(receive);
    self.WaitUntil([&] { return receive.message_bytes != 0; });
    raise(SIGKILL);
    return absl::OkStatus();
  };
  ExpectBlame(RunForked(JobOf(2, "tcp"), body)[0], 1);
}

#ifndef __SANITIZE_ADDRESS__
TEST(Ucx, AWarmTransferAllocatesNothingInTuttiOrUcx) {
  const auto body = [](const ForkedRank& self) {
    const std::array<size_t, 4> sizes = {0, 8, kTcpPacketBytes, kTcpPacketBytes + 1};
    Exchange exchange(self.messenger(), sizes);
    // How many objects the pools need depends on timing, so they may take some rounds to fill.
    size_t fewest = SIZE_MAX;
    for (int round = 0; round < 10; ++round) {
      const size_t before = allocations;
      exchange.StartReceives();
      exchange.StartSends();
      self.WaitUntil([&] { return exchange.done(); });
      fewest = std::min(fewest, allocations - before);
    }
    return fewest == 0 ? exchange.Check() : Error(Fault::kLimit, std::to_string(fewest));
  };
  EXPECT_EQ(RunForked(JobOf(2, "tcp"), body), Endings(2, "ok"));
}
#endif

TEST(Ucx, AMessageWakesASleeper) {
  const auto body = [](const ForkedRank& self) {
    self.Barrier().IgnoreError();
    if (self.rank() == 1) {
      std::this_thread::sleep_for(100ms);
      return self.Send(0);
    }
    Transport& transport = *self.messenger().mailbox(1)->transport;
    while (self.messenger().Probe(1, {}, Match::kExact) == nullptr) {
      if (const std::optional<int> descriptor = transport.Arm()) {
        pollfd watched = {.fd = *descriptor, .events = POLLIN};
        if (poll(&watched, 1, 5000) != 1) return Error(Fault::kLimit, "slept through it");
      }
      transport.Poll();
    }
    return self.Receive(1);
  };
  EXPECT_EQ(RunForked(JobOf(2, "tcp"), body), Endings(2, "ok"));
}

TEST(Ucx, EveryRankNamesAKilledRankThatNoneHasTalkedTo) {
  const auto body = [](const ForkedRank& self) {
    constexpr std::array kAwaited = {3, 0, kAnyPeer, 0, 1};
    if (self.rank() == 3) raise(SIGKILL);
    return Timed(0s, 5s, [&] { return self.Receive(kAwaited[self.rank()]); });
  };
  const Endings endings = RunForked(JobOf(5, "tcp"), body);
  for (const int rank : {0, 1, 2, 4}) ExpectBlame(endings[rank], 3);
}

TEST(Ucx, AStoppedRankIsNoFailure) {
  ForkedJob job = JobOf(2, "tcp");
  job.settings.link_timeout_seconds = 1;
  const auto body = [](const ForkedRank& self) {
    pid_t sleeper = getpid();
    if (self.rank() == 1) {
      self.Send(0, {&sleeper, sizeof sleeper}).IgnoreError();
      Recorded<Incoming> receive;
      receive.data = Flood();
      self.messenger().Receive(receive);
      self.WaitUntil([&] { return receive.message_bytes != 0; });
      raise(SIGSTOP);
      self.WaitUntil([&] { return receive.outcome.has_value(); });
      return self.messenger().failure();
    }
    self.Receive(1, {&sleeper, sizeof sleeper}).IgnoreError();
    const std::jthread waker([sleeper] {
      std::this_thread::sleep_for(3s);
      kill(sleeper, SIGCONT);
    });
    return Timed(2500ms, 20s, [&] { return self.Send(1, Flood()); });
  };
  EXPECT_EQ(RunForked(job, body), Endings(2, "ok"));
}

TEST(Ucx, AReceiveFromAVanishedRankEndsAfterDeparture) {
  const auto body = [](const ForkedRank& self) {
    self.Barrier().IgnoreError();
    self.messenger().Depart();
    if (self.rank() == 1) raise(SIGKILL);
    return self.Receive(1);
  };
  ExpectBlame(RunForked(JobOf(2, "tcp"), body)[0], 1);
}

TEST(Ucx, FailsOnAllRanksIfOneCannotStart) {
  ForkedJob job = {.ranks = 3};
  job.before_connecting = [](int rank) { setenv("UCX_TLS", rank == 1 ? "none" : "tcp", 1); };
  for (const std::string& ending : RunForked(job, [](auto&) { return absl::OkStatus(); })) {
    EXPECT_NE(ending.find("check UCX_TLS"), std::string::npos) << ending;
  }
}

bool SwitchLoopback(bool on) {
  const FileDescriptor control(socket(AF_INET, SOCK_DGRAM, 0));
  ifreq request = {};
  std::ranges::copy("lo", request.ifr_name);
  request.ifr_flags = on ? IFF_UP : 0;
  return ioctl(control.get(), SIOCSIFFLAGS, &request) == 0;
}

// Both ranks have data in flight, so TCP probes neither of the connections that carry it.
TEST(Ucx, ACutLinkFailsBothSidesAfterTheTimeout) {
  if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) {
    GTEST_SKIP() << "network namespaces are not allowed here";
  }
  ASSERT_TRUE(SwitchLoopback(true));
  ForkedJob job = JobOf(2, "tcp");
  job.settings.link_timeout_seconds = 2;
  const auto body = [](const ForkedRank& self) {
    self.Barrier().IgnoreError();
    self.WaitUntil([end = Clock::now() + 100ms] { return Clock::now() > end; });
    SwitchLoopback(false);
    return Timed(1500ms, 8s, [&] { return self.Barrier(); });
  };
  const Endings endings = RunForked(job, body);
  ExpectBlame(endings[0], 1);
  ExpectBlame(endings[1], 0);
  EXPECT_TRUE(SwitchLoopback(true));
}

}  // namespace
}  // namespace tutti::core
