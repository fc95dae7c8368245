// That each description reaches the engine as it should. The engine has its own matrix.
#include <algorithm>
#include <bit>
#include <complex>
#include <cstdint>
#include <limits>
#include <list>
#include <string_view>

#include "tests/api/rank.h"

namespace tutti::test {
namespace {

template <class In, class Out, class Op = decltype(kSum)>
concept Reducible = requires(In&& in, Out&& out, Op operation) {
  Allreduce(std::forward<In>(in), std::forward<Out>(out), operation);
};
template <class Data>
concept Sendable = requires(Data&& data) { Send(std::forward<Data>(data), 0); };

static_assert(Reducible<const Ints&, Ints&> && Reducible<std::span<int>, std::span<int, 3>> &&
              Reducible<const int&, int (&)[1]> && Reducible<InPlace, Buffer<int>> &&
              Sendable<std::string_view>);
static_assert(!Reducible<Ints&, const Ints&>, "the output is const");
static_assert(!Reducible<Ints, Ints&> && !Sendable<int>, "a temporary would be gone too early");
static_assert(!Reducible<Ints&, std::vector<float>&>, "the items differ");
static_assert(!Reducible<float&, float&, decltype(kBitAnd)>, "it is not defined on floats");
static_assert(!Reducible<int&, int&, Operation<long>>, "it is for other items");
static_assert(!Sendable<int*&> && !Sendable<std::list<int>&> &&
              !Sendable<std::vector<std::string>&> && !Sendable<std::vector<bool>&> &&
              !Sendable<InPlace&>);
static_assert(!std::is_invocable_v<decltype(&Communicator::Run), Communicator&, Call&>,
              "a stored call might have outlived its arguments");

class Calls : public RankTest, public testing::WithParamInterface<Form> {
 protected:
  void Do(Call&& call) {
    if (GetParam() == Form::kBlocking) {
      world_.Run(std::move(call));
    } else if (GetParam() == Form::kNonblocking) {
      world_.Start(std::move(call)).Wait();
    } else {
      Request plan = world_.Plan(std::move(call));
      plan.Start();
      plan.Wait();
    }
  }

  template <class T>
  T Reduced(const T& mine, const std::type_identity_t<Operation<T>>& operation) {
    T result{};
    Do(Allreduce(mine, result, operation));
    return result;
  }

  // Rank r has r items, and together they are Iota(rank_sum_).
  std::vector<size_t> Staircase() const {
    const Ints counts = Iota(size_);
    return {counts.begin(), counts.end()};
  }
  Ints MyStair() const { return Iota(rank_, rank_ * (rank_ - 1) / 2); }
};

INSTANTIATE_TEST_SUITE_P(, Calls,
                         testing::Values(Form::kBlocking, Form::kNonblocking, Form::kPersistent));

TEST_P(Calls, BarrierAndBcast) {
  Do(Barrier());
  Ints data = Iota(5, rank_);
  Do(Bcast(data, last_));
  EXPECT_EQ(data, Iota(5, last_));
}

TEST_P(Calls, Reductions) {
  int result = -1;
  Do(Reduce(rank_, std::span(&result, rank_ == last_ ? 1 : 0), kSum, last_));
  EXPECT_EQ(result, rank_ == last_ ? rank_sum_ : -1);
  result = rank_;
  Do(Reduce(kInPlace, result, kSum, 0));
  EXPECT_EQ(result, rank_ == 0 ? rank_sum_ : rank_);
  Do(Scan(rank_, result, kSum));
  EXPECT_EQ(result, rank_ * (rank_ + 1) / 2);
  result = rank_;
  Do(Exscan(kInPlace, result, kSum));
  EXPECT_EQ(result, rank_ * (rank_ - 1) / 2);
}

TEST_P(Calls, ReduceScatter) {
  Ints all = Iota(2 * size_, rank_);
  Ints share(2);
  Do(ReduceScatterBlock(all, share, kMax));
  EXPECT_EQ(share, Iota(2, 2 * rank_ + last_));
  Do(ReduceScatterBlock(kInPlace, all, kMax));
  EXPECT_EQ(Ints(all.begin(), all.begin() + 2), share);

  all = Iota(rank_sum_, rank_);
  share.resize(rank_);
  Do(ReduceScatter(all, share, Staircase(), kMin));
  EXPECT_EQ(share, MyStair());
  Do(ReduceScatter(kInPlace, all, Staircase(), kMin));
  EXPECT_EQ(Ints(all.begin(), all.begin() + rank_), MyStair());
}

TEST_P(Calls, GatherAndScatter) {
  const Ints mine = Iota(2, 2 * rank_);
  Ints all(rank_ == last_ ? 2 * size_ : 0);
  Do(Gather(mine, all, last_));
  EXPECT_EQ(all, Iota(all.size()));
  Ints back(2);
  Do(Scatter(all, back, last_));
  EXPECT_EQ(back, mine);

  Ints ranks(size_, rank_);
  rank_ == 0 ? Do(Gather(kInPlace, ranks, 0)) : Do(Gather(rank_, ranks, 0));
  int got = 0;
  rank_ == 0 ? Do(Scatter(ranks, kInPlace, 0)) : Do(Scatter(ranks, got, 0));
  EXPECT_EQ(got, rank_);
}

TEST_P(Calls, GathervAndScatterv) {
  const Ints mine = MyStair();
  const std::vector<size_t> counts = rank_ == 0 ? Staircase() : std::vector<size_t>();
  Ints all(rank_ == 0 ? rank_sum_ : 0);
  Do(Gatherv(mine, all, {counts}, 0));
  EXPECT_EQ(all, Iota(all.size()));
  Ints back(rank_);
  Do(Scatterv(all, {counts}, back, 0));
  EXPECT_EQ(back, mine);
}

TEST_P(Calls, Allgather) {
  Ints ranks(size_, rank_);
  Do(Allgather(kInPlace, ranks));
  EXPECT_EQ(ranks, Iota(size_));

  const std::vector<size_t> ones(size_, 1);
  const std::vector<size_t> offsets = Staircase();
  const std::vector<size_t> reversed(offsets.rbegin(), offsets.rend());
  Do(Allgatherv(rank_, ranks, {ones, reversed}));
  EXPECT_EQ(Ints(ranks.rbegin(), ranks.rend()), Iota(size_));
}

TEST_P(Calls, Alltoall) {
  const Ints in = Iota(size_, 100 * rank_);
  Ints out(size_);
  Do(Alltoall(in, out));
  for (int peer = 0; peer < size_; ++peer) EXPECT_EQ(out[peer], 100 * peer + rank_);
  const std::vector<size_t> ones(size_, 1);
  Do(Alltoallv(kInPlace, {}, out, {ones}));
  EXPECT_EQ(out, in);
}

TEST_P(Calls, AlltoallWithATypeForEachBlock) {
  const Datatype column = Datatype::Vector(2, 1, size_ * sizeof(int), Datatype::Of<int>());
  std::vector<Datatype::Block> columns;
  for (ptrdiff_t peer = 0; peer < size_; ++peer) columns.push_back({4 * peer, 1, column});
  const Ints matrix = Iota(2 * size_);
  const std::vector<size_t> twos(size_, 2);
  Ints out(2 * size_);
  Do(Alltoallv(matrix, {columns}, out, {twos}));
  for (int i = 0; i < 2 * size_; ++i) EXPECT_EQ(out[i], rank_ + i % 2 * size_);
}

TEST_P(Calls, EveryPredefinedOperation) {
  const unsigned bit = 1U << rank_;
  const unsigned all_bits = (1U << size_) - 1;
  EXPECT_EQ(Reduced(2.0L, kProduct), 1 << size_);
  EXPECT_EQ(Reduced(std::complex<float>(1, rank_), kSum), std::complex<float>(size_, rank_sum_));
  EXPECT_EQ(Reduced(static_cast<int8_t>(-rank_), kMin), -last_);
  EXPECT_EQ(Reduced(uint64_t{0} - rank_, kMin), 0U);
  EXPECT_EQ(Reduced(static_cast<int16_t>(-rank_), kMax), 0);
  EXPECT_FALSE(Reduced(rank_ != last_, kLogicalAnd));
  EXPECT_TRUE(Reduced(rank_ == last_, kLogicalOr));
  EXPECT_EQ(Reduced(true, kLogicalXor), size_ % 2 == 1);
  EXPECT_EQ(Reduced(~bit, kBitAnd), ~all_bits);
  EXPECT_EQ(Reduced(bit | 1, kBitOr), all_bits);
  EXPECT_EQ(Reduced(std::byte{5}, kBitXor), std::byte(size_ % 2 * 5));
  EXPECT_EQ(Reduced(Located{-1.0 * rank_, rank_}, kMinLoc), (Located{-1.0 * last_, last_}));
  EXPECT_EQ(Reduced(Located<short>{7, rank_}, kMaxLoc), (Located<short>{7, 0}));
}

TEST_P(Calls, HalfPrecision) {
  const auto sum = std::bit_cast<uint32_t>(static_cast<float>(size_));
  EXPECT_EQ(Reduced(Bfloat16{0x3f80}, kSum).bits, sum >> 16);
  // The same number with binary16's exponent bias and ten bits of fraction.
  EXPECT_EQ(Reduced(Float16{0x3c00}, kSum).bits, (sum >> 13) - ((127 - 15) << 10));
}

TEST_P(Calls, UserOperationOnAStructKeepsRankOrder) {
  struct Number {
    int digits;
    int scale;
    int unused;
  };
  const Operation<Number> append([](const Number* left, Number* right, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      right[i] = {left[i].digits * right[i].scale + right[i].digits,
                  left[i].scale * right[i].scale};
    }
  });
  std::vector<Number> numbers(9000, {rank_ + 1, 10});
  Do(Allreduce(kInPlace, numbers, append));
  int digits = 0;
  for (int rank = 0; rank < size_; ++rank) digits = 10 * digits + rank + 1;
  EXPECT_TRUE(std::ranges::all_of(numbers, [&](Number n) { return n.digits == digits; }));
}

TEST_P(Calls, DerivedDatatype) {
  const Datatype even = Datatype::Resized(Datatype::Of<int>(), 0, 2 * sizeof(int));
  const Datatype odd = Datatype::Struct({{{sizeof(int), 1, even}}});
  EXPECT_EQ(odd.size(), 4U);
  EXPECT_EQ(odd.lower_bound(), 4);
  EXPECT_EQ(odd.extent(), 8);
  Ints data = {-1, rank_, -2, 1};
  Do(Allreduce(kInPlace, Buffer(data, 2, odd), kSum));
  EXPECT_EQ(data, (Ints{-1, rank_sum_, -2, size_}));
  Do(Allreduce(Buffer(data, 2, even), Buffer(std::span(data).subspan(1), 2, even), kMin));
  EXPECT_EQ(data, (Ints{-1, -1, -2, -2}));
}

class BadArguments : public RankTest {
 protected:
  void TearDown() override {
    int sum = 0;
    world_.Run(Allreduce(rank_, sum, kSum));
    EXPECT_EQ(sum, rank_sum_);
  }

  Ints three_ = Ints(3);
  Ints four_ = Ints(4);
  Ints per_rank_ = Ints(size_);
};

TEST_F(BadArguments, Sizes) {
  EXPECT_REFUSED(world_.Run(Allreduce(three_, four_, kSum)),
                 "Allreduce: out has 4 items, but must have 3");
  EXPECT_REFUSED(world_.Start(Allgather(three_, per_rank_)),
                 "block of out has 4 bytes and in has 12");
  EXPECT_REFUSED(world_.Plan(Allreduce(three_, three_, kSum)), "overlap; give separate buffers");
  if (size_ == 1) return;
  Ints uneven(size_ + 1);
  EXPECT_REFUSED(world_.Run(Alltoall(uneven, per_rank_)), "an equal number for each");
  if (rank_ != 0) EXPECT_REFUSED(world_.Run(Gather(kInPlace, four_, 0)), "only the root (0)");
}

TEST_F(BadArguments, Blocks) {
  std::vector<size_t> counts(size_ + 1, 1);
  EXPECT_REFUSED(world_.Run(Allgatherv(rank_, per_rank_, {counts})), "must have one for each");
  counts.pop_back();
  const std::vector<size_t> far(size_, std::numeric_limits<size_t>::max());
  EXPECT_REFUSED(world_.Run(Allgatherv(rank_, per_rank_, {counts, far})), "must lie within");
  const std::vector<Datatype::Block> before(size_, {-4, 1, Datatype::Of<int>()});
  EXPECT_REFUSED(world_.Run(Allgatherv(rank_, per_rank_, {before})), "must lie within");
  counts[0] = 0;
  EXPECT_REFUSED(world_.Run(ReduceScatter(kInPlace, per_rank_, counts, kSum)), "counts add up to");
}

TEST_F(BadArguments, Datatypes) {
  const Datatype strided = Datatype::Vector(2, 1, 12, Datatype::Of<int>());
  EXPECT_REFUSED(world_.Run(Bcast(Buffer(three_, 1, strided), 0)), "reach outside its 12 bytes");
  EXPECT_REFUSED(world_.Run(Send(Buffer(four_, size_t{1} << 62, strided), 0)), "reach outside");
  EXPECT_REFUSED(world_.Run(Allreduce(three_, Buffer(four_, 1, strided), kSum)),
                 "different datatypes");
  EXPECT_REFUSED(world_.Run(Allreduce(kInPlace, Buffer(four_, 1, Datatype::Of<float>()), kBitOr)),
                 "float");
}

TEST_F(BadArguments, RanksTagsAndColors) {
  EXPECT_REFUSED(world_.Run(Bcast(three_, size_)), "root");
  EXPECT_REFUSED(world_.Plan(Reduce(rank_, four_, kSum, -1)), "root");
  EXPECT_REFUSED(world_.Run(Send(three_, size_)), "destination");
  EXPECT_REFUSED(world_.Run(Send(three_, 0, kAnyTag)), "tag");
  EXPECT_REFUSED(world_.Probe(-7, 0), "source");
  EXPECT_REFUSED(world_.Split(-5), "color");
  EXPECT_REFUSED(Communicator().Run(Barrier()), "it is empty");
}

}  // namespace
}  // namespace tutti::test
