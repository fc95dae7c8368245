// Which of a program's buffers move to huge pages. It runs with TUTTI_HUGE_PAGES on and off.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <numeric>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;
constexpr size_t kBytes = 2 * kHugePageBytes;
constexpr int kCollapse = 25;  // MADV_COLLAPSE
constexpr int kManyUses = 20;

size_t BytesInHugePages() {
  std::ifstream totals("/proc/self/smaps_rollup");
  std::string word;
  while (totals >> word && word != "AnonHugePages:") continue;
  size_t kib = 0;
  totals >> kib;
  return kib << 10;
}

// Untouched private memory that starts on a huge page's boundary.
class Region {
 public:
  Region() = default;
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { munmap(mapping_, kMappedBytes); }

  std::span<int> values() const {
    const size_t gap = -reinterpret_cast<uintptr_t>(mapping_) % kHugePageBytes;
    return {static_cast<int*>(mapping_) + gap / sizeof(int), kBytes / sizeof(int)};
  }
  void Fill() const { std::iota(values().begin(), values().end(), 0); }
  bool Advise(int advice) const { return madvise(values().data(), kBytes, advice) == 0; }

 private:
  static constexpr size_t kMappedBytes = kBytes + kHugePageBytes;

  void* mapping_ =
      mmap(nullptr, kMappedBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

bool HostMovesPagesOnlyWhenAsked() {
  std::string mode;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), mode);
  const Region probe;
  probe.Fill();
  return mode.find("[madvise]") != std::string::npos && probe.Advise(kCollapse);
}

class HugePages : public RankTest {
 protected:
  // The engine counts uses by address, so each test's regions stay mapped.
  static const Region& NewRegion() { return *new Region; }

  void SetUp() override {
    int usable = HostMovesPagesOnlyWhenAsked() ? 1 : 0;
    world_.Run(Allreduce(kInPlace, usable, kMin));
    if (usable == 0) GTEST_SKIP() << "Needs Linux 6.1, with transparent huge pages on `madvise`.";
    sums_.Advise(MADV_NOHUGEPAGE);
  }

  // How much moves to huge pages while `input` is added up so many times.
  size_t BytesMovedBy(int uses, const Region& input) {
    const size_t before = BytesInHugePages();
    for (int use = 0; use < uses; ++use) {
      world_.Run(Allreduce(input.values(), sums_.values(), kSum));
      EXPECT_TRUE(std::ranges::equal(input.values(), sums_.values(),
                                     [&](int mine, int sum) { return sum == mine * size_; }));
    }
    return BytesInHugePages() - before;
  }

  const Region& sums_ = NewRegion();
};

TEST_F(HugePages, TakeInABufferFromItsThirdUse) {
  const Region& input = NewRegion();
  input.Fill();
  EXPECT_EQ(BytesMovedBy(2, input), 0);
  EXPECT_EQ(BytesMovedBy(kManyUses, input), std::getenv("TUTTI_HUGE_PAGES") ? 0 : kBytes);
  EXPECT_TRUE(std::ranges::equal(input.values(), Iota(input.values().size())));
}

TEST_F(HugePages, LeaveOutWhatTheProgramHasExcluded) {
  const Region& input = NewRegion();
  ASSERT_TRUE(input.Advise(MADV_NOHUGEPAGE));
  input.Fill();
  EXPECT_EQ(BytesMovedBy(kManyUses, input), 0);
}

TEST_F(HugePages, LeaveOutZerosThatWereOnlyRead) {
  const Region& input = NewRegion();
  input.values().front() = input.values().back() = 1;
  EXPECT_EQ(BytesMovedBy(kManyUses, input), 0);
}

TEST_F(HugePages, LeaveOutWhatAChildShares) {
  const Region& input = NewRegion();
  input.Fill();
  std::array<int, 2> lifeline{};
  ASSERT_EQ(pipe(lifeline.data()), 0);
  const pid_t child = fork();
  if (child == 0) {
    close(lifeline[1]);
    char nothing = 0;
    _exit(static_cast<int>(read(lifeline[0], &nothing, 1)));
  }
  input.values().front() = input.values().back() = 1;
  EXPECT_EQ(BytesMovedBy(kManyUses, input), 0);
  for (const int end : lifeline) close(end);
  EXPECT_EQ(waitpid(child, nullptr, 0), child);
}

}  // namespace
}  // namespace tutti::test
