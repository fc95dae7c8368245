// For tests that every rank of a job runs alike, on any number of ranks.
#pragma once

#include <tutti/tutti.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gtest/gtest.h"

namespace tutti::test {

using Ints = std::vector<int>;

enum class Form : uint8_t { kBlocking, kNonblocking, kPersistent };

Session& TheSession();

// The integers from `first` on.
Ints Iota(size_t count, int first = 0);

// The message of the Error that `action` throws, which must be of this kind.
std::string Thrown(const std::function<void()>& action, Error::Kind kind = Error::Kind::kArgument);

#define EXPECT_REFUSED(action, text) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, Thrown([&] { static_cast<void>(action); }))

class RankTest : public testing::Test {
 protected:
  // Ranks meet through files here, so that waiting makes no progress in Tutti.
  void Signal(const std::string& event) const;
  [[nodiscard]] bool AwaitSignal(const std::string& event, int from) const;

  Communicator world_ = TheSession().world().Duplicate();
  const int rank_ = world_.rank();
  const int size_ = world_.size();
  const int last_ = size_ - 1;
  const int next_ = (rank_ + 1) % size_;
  const int previous_ = (rank_ + last_) % size_;
  const int rank_sum_ = size_ * last_ / 2;
};

}  // namespace tutti::test
