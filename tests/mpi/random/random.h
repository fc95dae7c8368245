// Random numbers that any rank can repeat from a key, without a message.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <utility>
#include <vector>

namespace tutti::test {

using Ints = std::vector<int>;

inline uint64_t Hash(uint64_t key, uint64_t more) {
  uint64_t x = (key ^ key >> 29) * 0xbf58476d1ce4e5b9 + (more + 1) * 0x9e3779b97f4a7c15;
  x = (x ^ x >> 32) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

inline uint64_t Hash(uint64_t key, uint64_t a, uint64_t b) { return Hash(Hash(key, a), b); }

class Random {
 public:
  explicit Random(uint64_t key) : key_(key) {}

  uint64_t Key() { return Hash(key_, drawn_++); }
  int Below(size_t limit) { return static_cast<int>(Key() % limit); }
  int Between(int least, int most) { return least + Below(most - least + 1); }
  bool OneIn(int cases) { return Below(cases) == 0; }
  int Among(std::initializer_list<int> values) { return values.begin()[Below(values.size())]; }

  template <class T>
  void Shuffle(std::vector<T>& items) {
    for (size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[Below(left)]);
    }
  }

  Ints Permutation(size_t size) {
    Ints order(size);
    std::iota(order.begin(), order.end(), 0);
    Shuffle(order);
    return order;
  }

  int DivisorOf(int number) {
    Ints divisors;
    for (int d = 1; d * d <= number; ++d) {
      if (number % d == 0) divisors.insert(divisors.end(), {d, number / d});
    }
    return divisors[Below(divisors.size())];
  }

 private:
  uint64_t key_;
  uint64_t drawn_ = 0;
};

}  // namespace tutti::test
