// Hashes that are the same in every process, which absl::Hash's are not.
#pragma once

#include <cstdint>
#include <string_view>

namespace tutti::core {

// One-to-one in either argument while the other is fixed.
constexpr uint64_t HashCombine(uint64_t seed, uint64_t value) {
  auto scramble = [](uint64_t x) {  // The constants are SplitMix64's.
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  };
  return scramble(scramble(seed + 0x9e3779b97f4a7c15) + value);
}

constexpr uint64_t HashText(std::string_view text) {
  uint64_t hash = text.size();
  for (const char c : text) hash = HashCombine(hash, static_cast<unsigned char>(c));
  return hash;
}

}  // namespace tutti::core
