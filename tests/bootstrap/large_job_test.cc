// Starts two real engines, on threads, as the first host of a large job. The other ranks' parts of
// each exchange are made up.

#include <gtest/gtest.h>
#include <malloc.h>

#include <barrier>
#include <thread>

#include "bootstrap/startup.h"
#include "topo/cpu_map.h"
#include "topo/locality.h"
#include "transport/ucx/library.h"

namespace tutti::core {
namespace {

constexpr int kRealRanks = 2;
constexpr int kRanksPerHost = 128;

struct Meeting {
  std::barrier<> barrier{kRealRanks};
  std::vector<std::string> parts;
  std::string summary;
  int exchanges = 0;
  int readers = 0;  // Summed over the exchanges.
};

std::string MadeUpIntroduction(int rank) {
  const int seat = (rank - kRealRanks) % kRanksPerHost;
  const std::string host = "node" + std::to_string((rank - kRealRanks) / kRanksPerHost);
  const Locality locality = {host, host, "", false, {seat}};
  static const Settings settings = DefaultSettings();
  return EncodeOutcome(Introduce(settings, {}, Encode(locality), "an address of 22 bytes", {}));
}

std::string MadeUpHardware(int rank) {
  if ((rank - kRealRanks) % kRanksPerHost != 0) return EncodeOutcome("");
  const auto parts_of = [](int cpus) {
    std::vector<CpuList> parts(kRanksPerHost / cpus);
    for (int cpu = 0; cpu < kRanksPerHost; ++cpu) parts[cpu / cpus].push_back(cpu);
    return parts;
  };
  return EncodeOutcome(CpuMap{parts_of(64), parts_of(64), parts_of(8)}.Encode());
}

class SampleExchange final : public OutOfBand {
 public:
  SampleExchange(Meeting& meeting, int rank, int size)
      : meeting_(meeting), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool reads) override {
    if (rank_ == 0) meeting_.parts.assign(size_, mine);
    meeting_.barrier.arrive_and_wait();
    if (rank_ == 1) meeting_.parts[1] = mine;
    if (rank_ == 1 && reads) ++meeting_.readers;
    meeting_.barrier.arrive_and_wait();
    if (rank_ == 0) SumUp(summarize);
    meeting_.barrier.arrive_and_wait();
    std::string summary = reads ? meeting_.summary : "";
    meeting_.barrier.arrive_and_wait();
    if (rank_ == 0) std::string().swap(meeting_.summary);
    return summary;
  }

 private:
  void SumUp(Summarize summarize) {
    for (int rank = kRealRanks; meeting_.exchanges < 2 && rank < size_; ++rank) {
      meeting_.parts[rank] =
          meeting_.exchanges == 0 ? MadeUpIntroduction(rank) : MadeUpHardware(rank);
    }
    if (meeting_.exchanges == 1) {
      EXPECT_EQ(meeting_.parts[1], EncodeOutcome(""))
          << "only a host's first rank reads the hardware";
    }
    ++meeting_.exchanges;
    meeting_.summary = summarize(std::exchange(meeting_.parts, {}));
  }

  Meeting& meeting_;
  int rank_;
  int size_;
};

// A plan works out all that a call needs, and sends nothing.
void PlanCalls(Communicator& communicator) {
  std::vector<float> data(1 << 18);
  for (const size_t count : {size_t{1}, data.size()}) {
    const Call call = {.collective = Collective::kAllreduce,
                       .in_place = true,
                       .receive = {data.data(), count, &Datatype::Of(Element::kFloat)},
                       .operation = &Operation::Of(Operator::kSum),
                       .name = "allreduce"};
    communicator.Plan(call).value()->Free();
  }
}

struct Rank {
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Communicator> reversed;
};

Rank StartAndSplit(Meeting& meeting, int rank, int ranks) {
  SampleExchange exchange(meeting, rank, ranks);
  Rank self = {StartEngine(exchange, Threading::kSerialized).value()};
  const EngineGuard guard(self.engine->scheduler());
  std::vector<SplitWish> wishes(ranks);
  for (int other = 0; other < ranks; ++other) wishes[other].key = -other;
  self.reversed = self.engine->Adopt(MembersOf(0, wishes, self.engine->world().team()), 1);
  PlanCalls(self.engine->world());
  PlanCalls(*self.reversed);
  EXPECT_EQ(self.reversed->rank(), ranks - 1 - rank);
  EXPECT_EQ(self.reversed->team().shape().hosts, 1 + (ranks + kRanksPerHost - 1) / kRanksPerHost);
  const int seat = (ranks - 1 - kRealRanks) % kRanksPerHost;
  EXPECT_EQ(self.engine->layout().PlaceOf(ranks - 1).cache, seat / 8);
  EXPECT_EQ(self.engine->network(), Network::kUcx);
  return self;
}

ptrdiff_t HeapBytesOfARank(int ranks) {
  const auto heap_bytes = [] {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<ptrdiff_t>(heap.uordblks + heap.hblkhd);
  };
  const ptrdiff_t before = heap_bytes();
  Meeting meeting;
  std::array<Rank, kRealRanks> real;
  std::thread second([&] { real[1] = StartAndSplit(meeting, 1, ranks); });
  real[0] = StartAndSplit(meeting, 0, ranks);
  second.join();
  EXPECT_EQ(meeting.exchanges, 4);
  EXPECT_EQ(meeting.readers, 3) << "only a host's first rank reads the addresses";
  return (heap_bytes() - before) / kRealRanks;
}

TEST(ALargeJob, StartsInFourExchangesAndLeavesUnderOneMibOnARank) {
  // The two ranks share a process, so each would take the other for dead.
  setenv("TUTTI_PROGRESS_THREAD", "off", /*overwrite=*/1);
  ASSERT_TRUE(LoadUcx().ok());
  HeapBytesOfARank(kRanksPerHost);  // For what UCX allocates once.
  const ptrdiff_t growth = HeapBytesOfARank(131072) - HeapBytesOfARank(kRanksPerHost);
  std::printf("131,072 ranks take %td KiB more than 128\n", growth >> 10);
  EXPECT_LT(growth, 1 << 19);
}

}  // namespace
}  // namespace tutti::core
