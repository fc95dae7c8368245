#include "transport/match_queue.h"

#include <gtest/gtest.h>

#include <deque>
#include <list>
#include <random>

namespace tutti::core {
namespace {

struct Entry : ListNode<> {
  MatchKey match_key;
  HashLink<Entry> hashed;
};

TEST(MatchQueue, FindsWhatAPlainListWould) {
  std::mt19937 random(1);
  std::deque<Entry> entries;
  MatchQueue<Entry, void> queue;
  std::list<Entry*> model;
  for (int step = 0; step < 20000; ++step) {
    const bool tagged = random() % 2 == 0;
    const MatchKey key = {random() % 3, tagged ? MatchKey::kTagged : uint32_t(random() % 9),
                          uint32_t(random() % 5)};
    if (step % 2000 < 1000 && random() % 4 != 0) {
      entries.emplace_back().match_key = key;
      queue.PushBack(*model.emplace_back(&entries.back()));
      continue;
    }
    const bool any_tag = tagged && random() % 2 == 0;
    const auto accepts = [&](const Entry& entry) {
      return entry.match_key == key || (any_tag && entry.match_key.context == key.context &&
                                        entry.match_key.call_or_source == MatchKey::kTagged);
    };
    const auto expected =
        std::ranges::find_if(model, [&](Entry* entry) { return accepts(*entry); });
    ASSERT_EQ(queue.Find(key, accepts), expected == model.end() ? nullptr : *expected);
    if (expected == model.end()) continue;
    queue.Remove(**expected);
    model.erase(expected);
  }
  for (const Entry* entry : model) ASSERT_EQ(&queue.PopFront(), entry);
  EXPECT_TRUE(queue.empty());
}

TEST(MatchQueue, LooksAtFewEntriesForEachSearchInAnyOrder) {
  constexpr uint32_t kCount = 10000;
  std::vector<Entry> entries(kCount);
  MatchQueue<Entry, void> queue;
  for (uint32_t call = 0; call < kCount; ++call) {
    entries[call].match_key = {1, call};
    queue.PushBack(entries[call]);
  }
  size_t looks = 0;
  for (uint32_t call = kCount; call-- > 0;) {
    const MatchKey key = {1, call};
    queue.Remove(*queue.Find(key, [&](const Entry& entry) {
      ++looks;
      return entry.match_key == key;
    }));
  }
  EXPECT_LT(looks, 3 * kCount);
}

}  // namespace
}  // namespace tutti::core
