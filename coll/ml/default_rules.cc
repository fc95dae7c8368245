#include "coll/ml/default_rules.h"

#include <initializer_list>
#include <vector>

namespace tutti::core {
namespace {

using enum Collective;

constexpr size_t kKiB = 1 << 10;
constexpr size_t kMiB = 1 << 20;
constexpr Range<int> kOneHost = {1, 1};
constexpr Range<int> kPair = {2, 2};

struct Entry {
  const char* algorithm;  // Null if the entry gives only other parts.
  const char* why;
  Rule rule = {};
};

class RuleList {
 public:
  // The first entry that fits wins.
  void For(std::initializer_list<Collective> collectives, std::initializer_list<Entry> entries) {
    for (const Collective collective : collectives) {
      for (const Entry& entry : entries) {
        Rule& rule = rules.emplace_back(entry.rule);
        rule.collective = collective;
        if (entry.algorithm != nullptr) rule.algorithm = FindAlgorithm(collective, entry.algorithm);
        rule.origin = std::string("built in: ") + entry.why;
      }
    }
  }

  std::vector<Rule> rules;
};

void AddCombining(RuleList& list) {
  list.For({kBarrier}, {{"direct",
                         "crowded ranks need one turn each",
                         {.ranks = {3, 16}, .hosts = kOneHost, .crowded = true}},
                        {"wide_tree",
                         "few rounds for crowded ranks",
                         {.ranks = {3}, .hosts = kOneHost, .crowded = true}},
                        {"recursive_doubling", "fewest steps"}});
  list.For(
      {kAllreduce},
      {{"direct",
        "crowded ranks need one turn each",
        {.bytes = {0, 256}, .ranks = {3, 16}, .hosts = kOneHost, .crowded = true}},
       {"wide_tree",
        "least copying for crowded ranks",
        {.ranks = {3}, .hosts = kOneHost, .crowded = true}},
       {"recursive_doubling", "fewest steps", {.bytes = {0, 8 * kKiB}}},
       {"recursive_doubling",
        "a pair moves as much in one step as in two",
        {.bytes = {0, kMiB}, .ranks = kPair}},
       {"recursive_doubling", "two hosts move as much in one step as in two", {.hosts = kPair}},
       {"circulant", "fewest bytes for any number of members", {.ranks = {3}}},
       {"halving_doubling", "few bytes in few steps"}});
  list.For({kReduce},
           {{"wide_tree", "few rounds for crowded ranks", {.hosts = kOneHost, .crowded = true}},
            {"knomial", "few steps", {.bytes = {0, kKiB}}},
            {"binomial", "least work for the root"}});
  list.For({kReduce, kAllreduce, kReduceScatterBlock},
           {{nullptr,
             "a pair needs no pipeline",
             {.ranks = kPair, .hosts = kOneHost, .fragment_bytes = 4 * kMiB}}});
  list.For({kScan, kExscan}, {{"chain",
                               "fragments fill the pipeline",
                               {.bytes = {kMiB}, .ranks = {1, 64}, .fragment_bytes = 64 * kKiB}},
                              {"doubling", "few steps"}});
  list.For({kReduceScatterBlock, kReduceScatter},
           {{"pairwise", "one step", {.ranks = {1, 4}, .hosts = kOneHost}},
            {"allreduce", "few steps", {.bytes = {0, 256}}},
            {"pairwise", "fewest bytes", {.hosts = kOneHost}},
            {"reduces", "each host sends each block once"}});
}

void AddMoving(RuleList& list) {
  list.For({kBcast},
           {{"wide_tree", "few rounds for crowded ranks", {.hosts = kOneHost, .crowded = true}},
            {"knomial", "few steps", {.bytes = {0, 8 * kKiB}}},
            {"wide_tree", "staged once for all children", {.hosts = kOneHost}},
            {"chain", "each host sends the message once", {.bytes = {4 * kMiB}, .hosts = {3, 16}}},
            {"binomial", "least work for the root"}});
  list.For({kGather, kScatter},
           {{"aggregate", "few messages at the root", {.bytes = {0, kKiB}, .ranks = {9}}},
            {"linear", "no block is copied twice"}});
  list.For({kGatherv, kScatterv}, {{"linear", "only the root knows all sizes"}});
  list.For({kAllgather, kAllgatherv},
           {{"pairwise", "one step", {.ranks = {1, 8}, .hosts = kOneHost}},
            {"aggregate", "few messages", {.bytes = {0, 2 * kKiB}}},
            {"pairwise", "no block is copied twice", {.hosts = kOneHost}},
            {"bcasts", "each block enters each host once"}});
  list.For({kAlltoall}, {{"aggregate",
                          "one message for each pair of hosts",
                          {.bytes = {0, 256}, .hosts = {2}, .hierarchy = Hierarchy::kHosts}},
                         {"pairwise", "no block is copied twice"}});
  list.For({kBcast, kGather, kScatter, kAllgather, kAlltoall},
           {{nullptr,
             "a pair needs no pipeline",
             {.ranks = kPair, .hosts = kOneHost, .fragment_bytes = 64 * kMiB}}});
  list.For({kAlltoallv}, {{"pairwise", "only each pair knows its sizes"}});
}

}  // namespace

std::span<const Rule> DefaultRules() {
  // Never destroyed: MPI_Finalize may run from an exit handler.
  static const RuleList& list = *[] {
    auto* all = new RuleList;
    AddCombining(*all);
    AddMoving(*all);
    return all;
  }();
  return list.rules;
}

}  // namespace tutti::core
