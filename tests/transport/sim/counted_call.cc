#include "tests/transport/sim/counted_call.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

namespace tutti::core {
namespace {

using enum Collective;

// One rank's part. Word i of rank r's input is 7 r + i, so every result has a closed form.
class Participant {
 public:
  Participant(Collective collective, size_t count, int rank, int ranks)
      : call_{.collective = collective, .name = "counted"},
        count_(count),
        rank_(rank),
        ranks_(ranks) {
    if (collective == kBarrier) return;
    if (IsRooted(collective)) call_.root = ranks * 2 / 3;
    const bool is_root = rank == call_.root;
    const bool gathers = collective == kGather || collective == kGatherv;
    const bool scatters = collective == kScatter || collective == kScatterv;
    const bool shares = collective == kReduceScatter || collective == kReduceScatterBlock;
    const bool all_in = collective >= kAlltoall || shares || (scatters && is_root);
    const bool all_out = collective >= kAllgather || (gathers && is_root);
    input_.resize(count * (all_in ? ranks : 1));
    for (size_t i = 0; i < input_.size(); ++i) input_[i] = Input(rank, i);
    output_.resize(count * (all_out ? ranks : 1));
    if (collective == kBcast && is_root) output_ = input_;
    for (size_t i = 0; HasUnequalBlocks(collective) && std::cmp_less(i, ranks); ++i) {
      blocks_.push_back({.count = count, .type = &Type()});
      blocks_.back().displacement = static_cast<ptrdiff_t>(i * count * sizeof(uint32_t));
    }
    if (collective != kBcast && (!scatters || is_root))
      call_.send = BufferOf(input_, all_in && !shares);
    if (!gathers || is_root) call_.receive = BufferOf(output_, all_out || shares);
    if (!Reduces(collective)) return;
    call_.operation = &Operation::Of(Operator::kSum);
    call_.send = {.base = input_.data()};
  }

  const Call& call() const { return call_; }

  bool HasResult() const {
    for (size_t i = 0; i < output_.size(); ++i) {
      if (output_[i] != Expected(i).value_or(output_[i])) return false;
    }
    return true;
  }

 private:
  static const Datatype& Type() { return Datatype::Of(Element::kUint32); }
  static uint32_t Input(size_t rank, size_t i) { return 7 * rank + i; }
  static uint32_t Sum(size_t ranks, size_t i) { return 7 * ranks * (ranks - 1) / 2 + ranks * i; }

  Buffer BufferOf(const std::vector<uint32_t>& words, bool has_blocks) const {
    if (has_blocks && !blocks_.empty()) return {words.data(), 0, &Type(), blocks_};
    return {words.data(), count_, &Type()};
  }

  std::optional<uint32_t> Expected(size_t i) const {
    const auto if_root = [&](uint32_t word) {
      return std::cmp_equal(rank_, call_.root) ? std::optional(word) : std::nullopt;
    };
    switch (call_.collective) {
      case kBcast:
        return Input(call_.root, i);
      case kReduce:
        return if_root(Sum(ranks_, i));
      case kAllreduce:
        return Sum(ranks_, i);
      case kScan:
        return Sum(rank_ + 1, i);
      case kExscan:
        return rank_ == 0 ? std::nullopt : std::optional(Sum(rank_, i));
      case kReduceScatterBlock:
      case kReduceScatter:
        return Sum(ranks_, rank_ * count_ + i);
      case kGather:
      case kGatherv:
        return if_root(Input(i / count_, i % count_));
      case kScatter:
      case kScatterv:
        return Input(call_.root, rank_ * count_ + i);
      case kAllgather:
      case kAllgatherv:
        return Input(i / count_, i % count_);
      default:
        return Input(i / count_, rank_ * count_ + i % count_);
    }
  }

  Call call_;
  size_t count_;
  size_t rank_;
  size_t ranks_;
  std::vector<uint32_t> input_;
  std::vector<uint32_t> output_;
  std::vector<Datatype::Block> blocks_;
};

}  // namespace

CountedJob::CountedJob(const std::vector<Place>& places)
    : job_(places, DefaultSettings(), std::nullopt) {
  for (int rank = 0; rank < job_.size(); ++rank) job_.engine(rank).collectives().SetTracer(this);
}

void CountedJob::OnPass(const Fragment& fragment, const Pass& pass) {
  work_[fragment.descriptor().team().rank()] += WorkOf(pass);
}

Cost CountedJob::Count(Collective collective, size_t bytes) {
  job_.network().ResetTraffic();
  work_.assign(job_.size(), 0);
  const Duration start = job_.network().now();
  std::deque<Participant> participants;
  std::vector<Request*> requests;
  for (int rank = 0; rank < job_.size(); ++rank) {
    participants.emplace_back(collective, bytes / sizeof(uint32_t), rank, job_.size());
    const EngineGuard guard(job_.engine(rank).scheduler());
    requests.push_back(job_.engine(rank).world().Start(participants.back().call()).value());
  }
  EXPECT_EQ(job_.Finish(requests), absl::OkStatus());
  EXPECT_TRUE(std::ranges::all_of(participants, &Participant::HasResult)) << NameOf(collective);
  return {static_cast<size_t>((job_.network().now() - start) / SimulatedNetwork::kLockstep),
          traffic().link_bytes(), traffic().link_messages(), std::ranges::max(work_)};
}

}  // namespace tutti::core
