#include "coll/ml/tuning/default_rules.h"

#include <vector>

namespace tutti::core {
namespace {

using enum Collective;

constexpr size_t kKiB = 1 << 10;
constexpr size_t kMiB = 1 << 20;
constexpr int kMaxRadix = 1024;
constexpr Range<int> kOne = {1, 1};
constexpr Range<int> kTwo = {2, 2};

struct Entry {
  const char* algorithm;  // Null if the entry gives only other parts.
  const char* why;
  Rule rule = {};
};

struct Section {
  std::vector<Collective> collectives;
  std::vector<Entry> entries;  // The first that fits wins.
};

// clang-format off
// For a fabric on which a message takes 1.5 us, and a link carries 20 GB or 10 million messages a
// second. A step then costs as much as 15 messages or 30 KB.
std::vector<Section> ManyHostSections() {
  constexpr Range<int> kSeveral = {2};
  constexpr Range<int> kMany = {3};
  const auto between_hosts = [](int radix) { return LevelRule{.scope = Scope::kNetwork, .radix = radix}; };
  return {
    {{kBarrier, kAllreduce}, {
      {"recursive_multiplying", "few steps, of few messages each",
       {.bytes = {0, 8 * kKiB}, .hosts = kMany, .level = between_hosts(4)}}}},
    {{kAllreduce}, {
      {"slices", "fewest bytes, through several ranks of each host",
       {.bytes = {8 * kKiB + 1}, .hosts = kMany, .fragment_bytes = kMiB}},
      {"slices", "every rank does a part",
       {.bytes = {128 * kKiB}, .ranks = {9}, .hosts = kTwo, .crowded = false, .fragment_bytes = kMiB}}}},
    {{kBcast, kReduce}, {
      {"wide_tree", "fewest steps", {.bytes = {0, 2 * kKiB}, .hosts = kSeveral}},
      {"multi_tree", "each link carries the message once, in few steps",
       {.bytes = {0, 256 * kKiB}, .hosts = kMany, .fragment_bytes = 64 * kKiB}},
      {"multi_tree", "each link carries the message once",
       {.hosts = kMany, .fragment_bytes = 64 * kKiB, .level = between_hosts(2)}}}},
    {{kScan, kExscan}, {
      {"levels", "each link carries the message once",
       {.bytes = {kMiB}, .hosts = {2, 64}, .fragment_bytes = 64 * kKiB,
        .level = {.scope = Scope::kNetwork, .algorithm = LevelAlgorithm::kChain}}},
      {"levels", "only a host's total leaves it", {.hosts = kSeveral}}}},
    {{kReduceScatterBlock, kReduceScatter, kAllgather, kAllgatherv}, {
      {"slices", "each link carries each block once", {.hosts = kSeveral, .fragment_bytes = kMiB}}}},
    {{kGatherv, kScatterv}, {
      {"aggregate", "one message for each host", {.hosts = kSeveral, .ranks_per_host = {2}}}}},
    {{kAlltoall}, {
      {"slices", "two hosts have enough for each other to send it directly",
       {.bytes = {0, 4 * kKiB}, .hosts = kSeveral, .ranks_per_host = {16},
        .level = between_hosts(kMaxRadix)}},
      {"slices", "two hosts have enough for each other to send it directly",
       {.bytes = {128, 4 * kKiB}, .hosts = kSeveral, .ranks_per_host = {4},
        .level = between_hosts(kMaxRadix)}},
      {"slices", "few messages", {.bytes = {0, 512}, .hosts = kSeveral}}}}};
}

// For calls on one host whose ranks are more than a few.
std::vector<Section> ManyRankSections() {
  constexpr Range<int> kMany = {5};
  return {
    {{kReduce, kAllreduce}, {
      {"slices", "every rank does a part, in its cache",
       {.bytes = {8 * kKiB + 1, 512 * kKiB}, .ranks = kMany, .hosts = kOne, .crowded = false}},
      {"slices", "every rank does a part, and reads the inputs in place",
       {.bytes = {512 * kKiB + 1}, .ranks = kMany, .hosts = kOne, .crowded = false,
        .route = Route::kSingleCopy, .fragment_bytes = 4 * kMiB}}}},
    {{kReduceScatterBlock, kReduceScatter}, {
      {"slices", "one step for each level",
       {.ranks = kMany, .hosts = kOne, .crowded = false}}}},
    {{kAllgather, kAllgatherv}, {
      {"slices", "one step for each level",
       {.ranks = kMany, .hosts = kOne, .crowded = false, .fragment_bytes = 4 * kMiB}}}},
    {{kBcast}, {
      {nullptr, "the levels work at the same time",
       {.bytes = {0, kMiB}, .ranks = {3}, .hosts = kOne, .crowded = false,
        .fragment_bytes = 64 * kKiB}},
      {nullptr, "leaders copy once",
       {.bytes = {kMiB + 1}, .ranks = {3}, .hosts = kOne, .crowded = false,
        .route = Route::kSingleCopy, .fragment_bytes = kMiB}}}},
    {{kAlltoall}, {
      {"slices", "few messages", {.bytes = {0, 512}, .ranks = {17}, .hosts = kOne}},
      {"direct", "one step",
       {.bytes = {513, 32 * kKiB - 1}, .ranks = kMany, .hosts = kOne, .fragment_bytes = 512 * kKiB}}}},
    {{kAlltoall, kScatter, kGather}, {
      {nullptr, "each receiver copies for itself",
       {.bytes = {32 * kKiB}, .ranks = kMany, .hosts = kOne, .route = Route::kSingleCopy}}}}};
}

std::vector<Section> CombiningSections() {
  return {
    {{kBarrier, kAllreduce}, {
      {"direct", "crowded ranks need one turn each",
       {.bytes = {0, 256}, .ranks = {3, 16}, .hosts = kOne, .crowded = true}},
      {"wide_tree", "least copying for crowded ranks",
       {.ranks = {3}, .hosts = kOne, .crowded = true}},
      {"recursive_doubling", "fewest steps", {.bytes = {0, 8 * kKiB}}}}},
    {{kAllreduce}, {
      {nullptr, "several ranks share the root's work",
       {.bytes = {0, 128 * kKiB}, .ranks = {3}, .hosts = kOne, .crowded = true,
        .fragment_bytes = 32 * kKiB}},
      {nullptr, "a crowded rank can send a fragment without an answer",
       {.ranks = {3}, .hosts = kOne, .crowded = true, .fragment_bytes = 128 * kKiB}},
      {"recursive_doubling", "two ranks move as much in one step as in two",
       {.bytes = {0, 128 * kKiB}, .ranks = kTwo}},
      {"recursive_doubling", "two hosts move as much in one step as in two", {.hosts = kTwo}},
      {"circulant", "fewest bytes for any number of members", {.ranks = {3}}},
      {"halving_doubling", "few bytes in few steps"}}},
    {{kReduce}, {
      {"wide_tree", "few rounds for crowded ranks", {.hosts = kOne, .crowded = true}},
      {"knomial", "few steps", {.bytes = {0, kKiB}}},
      {"binomial", "least work for the root"}}},
    {{kScan, kExscan}, {
      {"chain", "fragments fill the pipeline",
       {.bytes = {kMiB}, .ranks = {1, 64}, .fragment_bytes = 64 * kKiB}},
      {"doubling", "few steps"}}},
    {{kReduceScatterBlock, kReduceScatter}, {
      {"pairwise", "few ranks need few steps", {.ranks = {1, 4}, .hosts = kOne}},
      {"allreduce", "few steps", {.bytes = {0, 256}}},
      {"pairwise", "fewest bytes"},
      {"reduces", "it keeps the order of the ranks"}}},
    {{kReduce, kAllreduce, kReduceScatterBlock}, {
      {nullptr, "two ranks need no pipeline, but scratch should stay small",
       {.ranks = kTwo, .hosts = kOne, .fragment_bytes = 4 * kMiB}}}}};
}

std::vector<Section> MovingSections() {
  return {
    {{kBcast}, {
      {"wide_tree", "few rounds for crowded ranks", {.hosts = kOne, .crowded = true}},
      {"knomial", "few steps", {.bytes = {0, 8 * kKiB}}},
      {"wide_tree", "published once for all children", {.hosts = kOne}},
      {"binomial", "least work for the root"}}},
    {{kGather, kScatter}, {
      {"aggregate", "few messages at the root", {.bytes = {0, kKiB}, .ranks = {9}}},
      {"aggregate", "few messages on the root's link", {.bytes = {0, 2 * kKiB}, .hosts = {2}}},
      {"linear", "no block is copied twice"}}},
    {{kGatherv, kScatterv}, {
      {"linear", "only the root knows all sizes"}}},
    {{kAllgather, kAllgatherv}, {
      {"pairwise", "one step", {.ranks = {1, 8}, .hosts = kOne}},
      {"aggregate", "few messages", {.bytes = {0, 2 * kKiB}}},
      {"pairwise", "each block is published once"}}},
    {{kAlltoall, kAlltoallv}, {
      {"pairwise", "no block is passed on"}}},

    {{kNeighborAllgather, kNeighborAllgatherv, kNeighborAlltoall, kNeighborAlltoallv}, {
      {"direct", "one step"}}},
    {{kBcast, kGather, kScatter, kAllgather, kAlltoall}, {
      {nullptr, "two ranks need no pipeline",
       {.ranks = kTwo, .hosts = kOne, .fragment_bytes = 64 * kMiB}}}}};
}
// clang-format on

void AddRules(const Section& section, std::vector<Rule>& rules) {
  for (const Collective collective : section.collectives) {
    for (const Entry& entry : section.entries) {
      Rule& rule = rules.emplace_back(entry.rule);
      rule.collective = collective;
      if (entry.algorithm != nullptr) rule.algorithm = FindAlgorithm(collective, entry.algorithm);
      rule.origin = std::string("built in: ") + entry.why;
    }
  }
}

}  // namespace

std::span<const Rule> DefaultRules() {
  // Never destroyed: MPI_Finalize may run from an exit handler.
  static const std::vector<Rule>* const rules = [] {
    auto* all = new std::vector<Rule>;
    for (const Section& section : ManyHostSections()) AddRules(section, *all);
    for (const Section& section : ManyRankSections()) AddRules(section, *all);
    for (const Section& section : CombiningSections()) AddRules(section, *all);
    for (const Section& section : MovingSections()) AddRules(section, *all);
    return all;
  }();
  return *rules;
}

}  // namespace tutti::core
