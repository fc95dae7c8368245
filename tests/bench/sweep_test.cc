#include <gtest/gtest.h>

#include <algorithm>

#include "bench/measure.h"
#include "bench/plan.h"
#include "comm/engine.h"

namespace tutti::core {
namespace {

TEST(Plan, SeriesDoubleAndKeepTheirEnds) {
  const Plan plan = ParsePlan({.sizes = {"1k..5k", "8", "2 KiB"}, .rank_counts = {"3..7"}}).value();
  EXPECT_EQ(plan.sizes, (std::vector<size_t>{8, 1024, 2048, 4096, 5120}));
  EXPECT_EQ(plan.rank_counts, (std::vector{3, 6, 7}));
}

TEST(Plan, CoversTheTableOfAlgorithms) {
  const Plan plan =
      ParsePlan({.collectives = {"each"}, .algorithms = {"each"}, .routes = {"each"}}).value();
  size_t forced = 0;
  for (const Collective collective : plan.collectives) {
    forced += VariantsOf(plan, collective).size() - 1;
  }
  EXPECT_EQ(forced, Algorithms().size() * ValuesOf<Route>().size());
}

TEST(Plan, SweepsEveryCombinationAtALevel) {
  const Plan plan =
      ParsePlan({.levels = {"cache"}, .level_algorithms = {"tree", "chain"}, .radices = {"2..4"}})
          .value();
  std::vector<std::string> names;
  for (const Rule& rule : VariantsOf(plan, Collective::kBcast)) names.push_back(rule.origin);
  EXPECT_EQ(names, (std::vector<std::string>{
                       "default", "in cache by tree radix 2", "in cache by tree radix 4",
                       "in cache by chain radix 2", "in cache by chain radix 4"}));
  EXPECT_FALSE(ParsePlan({.levels = {"cache"}}).ok());
}

TEST(Plan, PlacementFollowsTheHierarchy) {
  std::vector<Place> places;
  for (int r = 0; r < 8; ++r) places.push_back({.host = r % 2, .package = r / 4});
  const Tree tree(places, Hierarchy::kAll);
  EXPECT_EQ(PickRanks(tree, 4, Placement::kPacked), (std::vector{0, 2, 4, 6}));
  EXPECT_EQ(PickRanks(tree, 4, Placement::kSpread), (std::vector{0, 1, 4, 5}));
}

// The allreduce of a lone rank, which may forget the last items.
class Copier final : public Contender {
 public:
  explicit Copier(int forgotten) : forgotten_(forgotten) {}
  bool Offers(Collective, CallForm) const override { return true; }
  void Prepare(const Arguments& arguments) override { arguments_ = arguments; }
  void Release() override {}
  void Start(size_t) override {
    std::copy_n(arguments_.input, arguments_.count - forgotten_, arguments_.output);
  }
  void Wait() override {}
  void Barrier() override {}

 private:
  int forgotten_;
  Arguments arguments_{};
};

TEST(Measure, NoticesAnItemLeftOverFromAnotherContender) {
  const Layout layout(std::vector<Place>(1), {{"host"}});
  Engine engine(DefaultSettings(), 0, std::make_shared<const Layout>(layout),
                Threading::kSerialized);
  Workload workload =
      Workload::Make({.collective = Collective::kAllreduce, .bytes = 4096}, 0, nullptr).value();
  Copier right(0);
  Copier wrong(1);
  Contender* const both[] = {&right, &wrong};
  const std::vector<Timing> timings = MeasureSideBySide(engine.world(), workload, both, 2).value();
  EXPECT_TRUE(timings[0].correct);
  EXPECT_FALSE(timings[1].correct);
}

}  // namespace
}  // namespace tutti::core
