// A polynomial hash of a sequence, which can be put together from the hashes of its pieces.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tutti::core {

class SequenceHash {
 public:
  SequenceHash() = default;  // Of the empty sequence.
  explicit SequenceHash(uint8_t symbol) : value_(symbol + 1U), shift_(kBase) {}

  uint64_t value() const { return value_; }

  SequenceHash Then(SequenceHash next) const {
    next.value_ = (Multiply(value_, next.shift_) + next.value_) % kPrime;
    next.shift_ = Multiply(shift_, next.shift_);
    return next;
  }

  SequenceHash Times(size_t count) const {
    SequenceHash result;
    for (SequenceHash power = *this; count != 0; count /= 2, power = power.Then(power)) {
      if (count % 2 == 1) result = result.Then(power);
    }
    return result;
  }

 private:
  static constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;
  static constexpr uint64_t kBase = 0x1e3779b97f4a7c15;

  static uint64_t Multiply(uint64_t a, uint64_t b) {
    const auto product = static_cast<unsigned __int128>(a) * b;
    return static_cast<uint64_t>((product & kPrime) + (product >> 61)) % kPrime;
  }

  uint64_t value_ = 0;
  uint64_t shift_ = 1;  // kBase to the power of the length.
};

}  // namespace tutti::core
