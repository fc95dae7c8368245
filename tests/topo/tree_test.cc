#include "topo/tree.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "topo/draw.h"

namespace tutti::core {
namespace {

constexpr int32_t kSpread = Place::kSpread;

// Such as "host(cache(0 1) 2)".
std::string Shape(const Tree& tree, const Tree::Node& node) {
  if (node.scope == Scope::kRank) return std::to_string(tree.order()[node.first]);
  std::string shape = std::string(NameOf(node.scope)) + "(";
  for (const Tree::Node& child : tree.nodes().subspan(node.first_child, node.child_count)) {
    shape += Shape(tree, child) + " ";
  }
  shape.back() = ')';
  return shape;
}

std::string Shape(const std::vector<Place>& places, Hierarchy hierarchy = Hierarchy::kAll) {
  const Tree tree(places, hierarchy);
  return Shape(tree, tree.nodes().front());
}

TEST(Tree, FormsTheGroupsThatTheHierarchyAsksFor) {
  const std::vector<Place> places = {{5, 0, 0, 0}, {1, 0, 0, 0}, {5, 1, 1, 1},
                                     {5, 0, 0, 0}, {1, 0, 0, 0}, {2, 0, 0, 0}};
  EXPECT_EQ(Shape(places), "network(host(cache(0 3) 2) cache(1 4) 5)");
  EXPECT_EQ(Shape(places, Hierarchy::kHosts), "network(host(0 2 3) host(1 4) 5)");
  EXPECT_EQ(Shape(places, Hierarchy::kFlat), "network(0 1 2 3 4 5)");
  EXPECT_EQ(Shape({{0, 0, 0, 0}, {0, 0, 0, 0}}, Hierarchy::kFlat), "host(0 1)");
  EXPECT_EQ(Shape({{0, 0, 0, 0}}), "0");
}

TEST(Tree, HangsSpreadRanksUnderTheSmallestGroupAroundThem) {
  EXPECT_EQ(Shape({{}, {}, {}}), "host(0 1 2)");
  EXPECT_EQ(Shape({{0, 0, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, kSpread}, {0, 0, kSpread, kSpread}, {}}),
            "host(package(numa(cache(0 1) 2) 3) 4)");
}

TEST(Tree, CopesWithUnusualMachines) {
  const Place a = {0, 0, 0, 0};
  EXPECT_EQ(Shape({a, a, {0, 1, 0, 1}, {0, 2, 1, 2}}), "host(numa(cache(0 1) 2) 3)")
      << "a NUMA node spans packages";
  EXPECT_EQ(Shape({a, a, {0, 0, 1, 0}, {0, 0, 2, 1}}), "package(cache(cache(0 1) 2) 3)")
      << "a cache spans NUMA nodes";
  EXPECT_EQ(Shape({{0, kSpread, 0}, {0, kSpread, 1}, {0, kSpread, 0}}), "host(numa(0 2) 1)")
      << "no packages and no caches";
}

int LowestRank(const Tree& tree, const Tree::Node& node) {
  return std::ranges::min(tree.order().subspan(node.first, node.count));
}

void CheckChildren(const Tree& tree, int index) {
  const Tree::Node& node = tree.nodes()[index];
  ASSERT_EQ(node.count == 1, node.scope == Scope::kRank);
  if (node.count == 1) return;
  ASSERT_GE(node.child_count, 2);
  int next = node.first;
  int lowest = -1;
  for (const Tree::Node& child : tree.nodes().subspan(node.first_child, node.child_count)) {
    ASSERT_EQ(child.parent, index);
    ASSERT_EQ(child.first, next);
    ASSERT_LE(child.scope, node.scope);
    ASSERT_GT(LowestRank(tree, child), lowest);
    lowest = LowestRank(tree, child);
    next += child.count;
  }
  ASSERT_EQ(next, node.first + node.count);
}

TEST(Tree, IsWellFormedForAnyPlaces) {
  std::mt19937 random(1);
  const auto any = [&](int kinds) { return static_cast<int32_t>(random() % kinds); };
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    std::vector<Place> places(round == 0 ? 4096 : 1 + any(40));
    for (Place& place : places) place = {any(1 + round % 4), any(3) - 1, any(4) - 1, any(5) - 1};
    const Tree tree(places, static_cast<Hierarchy>(2 - round % 3));
    ASSERT_EQ(tree.nodes().front().parent, -1);
    ASSERT_EQ(tree.in_rank_order(), std::ranges::is_sorted(tree.order()));
    for (int node = 0; node < std::ssize(tree.nodes()); ++node) CheckChildren(tree, node);
    for (int rank = 0; rank < std::ssize(places); ++rank) {
      ASSERT_EQ(tree.order()[tree.position(rank)], rank);
      ASSERT_EQ(Shape(tree, tree.nodes()[tree.leaf(rank)]), std::to_string(rank));
    }
  }
}

TEST(Tree, IsDrawnWithRangesOfRanks) {
  const Place a = {0, 0, 0, 0};
  const std::vector<Place> places = {a, a, a, {1}, a, {0, 0, 0, 1}};
  const std::vector<std::string> names = {"ash", "elm"};
  EXPECT_EQ(DrawTree(Tree(places, Hierarchy::kAll), places, names),
            "network: ranks 0-5\n"
            "|- host ash, numa 0: ranks 0-2,4-5\n"
            "|  |- cache 0: ranks 0-2,4\n"
            "|  `- rank 5\n"
            "`- host elm: rank 3\n");
}

}  // namespace
}  // namespace tutti::core
