#include "tests/mpi/random/call.h"

#include <algorithm>

#include "tests/mpi/random/report.h"

namespace tutti::test {
namespace {

using enum Pattern;

struct Kind {
  const char* name;
  Pattern pattern;
  Spacing spacing = Spacing::kEqual;
};

constexpr Kind kKinds[] = {
    {"Barrier", kBarrier},
    {"Bcast", kBcast},
    {"Bcast", kBcast},
    {"Gather", kGather},
    {"Gatherv", kGather, Spacing::kV},
    {"Scatter", kScatter},
    {"Scatterv", kScatter, Spacing::kV},
    {"Allgather", kAllgather},
    {"Allgatherv", kAllgather, Spacing::kV},
    {"Alltoall", kAlltoall},
    {"Alltoallv", kAlltoall, Spacing::kV},
    {"Alltoallw", kAlltoall, Spacing::kW},
    {"Reduce", kReduce},
    {"Reduce", kReduce},
    {"Allreduce", kAllreduce},
    {"Allreduce", kAllreduce},
    {"Allreduce", kAllreduce},
    {"Reduce_scatter_block", kReduceScatter},
    {"Reduce_scatter", kReduceScatter, Spacing::kV},
    {"Scan", kScan},
    {"Exscan", kExscan},
    {"Sendrecv", kShift},
    {"Sendrecv", kShift},
};

constexpr Kind kNeighborKinds[] = {
    {"Neighbor_allgather", kNeighborAllgather},
    {"Neighbor_allgatherv", kNeighborAllgather, Spacing::kV},
    {"Neighbor_alltoall", kNeighborAlltoall},
    {"Neighbor_alltoallv", kNeighborAlltoall, Spacing::kV},
    {"Neighbor_alltoallw", kNeighborAlltoall, Spacing::kW},
};

Element DrawElement(Random& random) {
  const Element elements[] = {{"byte", MPI_BYTE, 1},
                              {"short", MPI_SHORT, 2},
                              {"int", MPI_INT, 4},
                              {"uint64", MPI_UINT64_T, 8}};
  return elements[random.Below(std::size(elements))];
}

// Most calls are small. Thresholds tend to be powers of two, so many sizes are on or next to one.
int DrawSize(Random& random, int unit_bytes, int largest) {
  if (random.OneIn(16)) return 0;
  const int power = 1 << random.Between(0, random.Among({6, 10, 10, 14, 14, 18, 18, 22}));
  const int bytes = random.OneIn(2) ? power : random.Between(power, 2 * power);
  const int size = (bytes > largest ? random.Between(largest / 4, largest) : bytes) / unit_bytes;
  return std::max(1, size + random.Among({0, 0, 0, 1, -1}));
}

}  // namespace

Call::Call(const Communicator& comm, Form form, uint64_t key, int largest)
    : comm_(comm.handle), rank_(comm.rank), ranks_(comm.size), form_(form) {
  Random shared(key);
  Random own(Hash(shared.Key(), rank_));
  const Kind& kind = comm.neighbors && shared.OneIn(2)
                         ? kNeighborKinds[shared.Below(std::size(kNeighborKinds))]
                         : kKinds[shared.Below(std::size(kKinds))];
  pattern_ = kind.pattern;
  spacing_ = kind.spacing;
  root_ = shared.OneIn(4) ? 0 : shared.Below(ranks_);
  frees_handles_ = own.OneIn(4);
  if (IsReduction()) operation_ = &DrawOperation(shared);
  element_ = IsReduction() ? operation_->element : DrawElement(shared);

  const bool rooted = pattern_ == kGather || pattern_ == kScatter || pattern_ == kReduce;
  const bool may_be_in_place =
      rooted ? rank_ == root_ : IsReduction() || pattern_ == kAllgather || pattern_ == kAlltoall;
  in_place_ = shared.OneIn(3) && may_be_in_place;

  const bool one_block =
      pattern_ == kBcast || pattern_ == kShift || (IsReduction() && pattern_ != kReduceScatter);
  grain_ = shared.Among({1, 1, 1, 2, 3, 4, 12});
  size_ = grain_ * DrawSize(shared, grain_ * element_.bytes, largest / (one_block ? 1 : ranks_));
  sizes_key_ = shared.Key();
  IsReduction() ? ListReductionBlocks() : ListBlocks(comm);
  MakeBuffers(shared, own);

  constexpr const char* kForms[] = {"blocking ", "nonblocking ", "persistent "};
  name_ = kForms[static_cast<int>(form)] + std::string(kind.name) + " of step " +
          std::to_string(CurrentStep()) + " as rank " + std::to_string(rank_) + " of " +
          std::to_string(ranks_) + " in " + comm.name;
  if (pattern_ == kBarrier) return;
  name_ += ": " + std::to_string(size_) + " " + element_.name + " from " + send_->TypeName() +
           " to " + receive_->TypeName();
  if (IsReduction()) name_ += std::string(", ") + operation_->name;
  if (rooted || pattern_ == kBcast) name_ += ", root " + std::to_string(root_);
  if (in_place_) name_ += ", in place";
}

// Blocks that differ are evenly spread, or mostly empty, or mostly tiny.
Call::Block Call::BlockFor(uint64_t key) const {
  if (spacing_ == Spacing::kEqual) return {size_, key};
  Random random(Hash(sizes_key_, key));
  const int any = random.Between(0, size_ / grain_);
  const int usual = Random(sizes_key_).Among({any, any, 0, std::min(any, 2)});
  return {grain_ * (random.OneIn(4) ? size_ / grain_ : usual), key};
}

void Call::ListBlocks(const Communicator& comm) {
  const auto list_all = [&](std::vector<Block>& blocks) {
    for (int rank = 0; rank < ranks_; ++rank) blocks.push_back(BlockFor(rank));
  };
  switch (pattern_) {
    case kBcast:
      (rank_ == root_ ? sends_ : receives_).push_back(BlockFor(root_));
      break;
    case kGather:
    case kAllgather:
      sends_.push_back(BlockFor(rank_));
      if (pattern_ == kAllgather || rank_ == root_) list_all(receives_);
      break;
    case kScatter:
      if (rank_ == root_) list_all(sends_);
      if (!in_place_) receives_.push_back(BlockFor(rank_));
      break;
    case kAlltoall:
      for (int peer = 0; peer < ranks_; ++peer) {
        sends_.push_back(BlockFor(Hash(0, rank_, peer)));
        receives_.push_back(BlockFor(Hash(0, peer, rank_)));
        if (!in_place_) continue;
        (rank_ < peer ? receives_ : sends_).back().size =
            (rank_ < peer ? sends_ : receives_).back().size;
      }
      break;
    case kShift:
      sends_.push_back(BlockFor(rank_));
      receives_.push_back(BlockFor((rank_ + ranks_ - root_) % ranks_));
      break;
    case kNeighborAllgather:
    case kNeighborAlltoall:
      for (const Edge& edge : comm.neighbors->sources) {
        receives_.push_back(BlockFor(pattern_ == kNeighborAlltoall ? edge.key : edge.peer));
        receives_.back().arrives = edge.peer != MPI_PROC_NULL;
      }
      for (const Edge& edge : comm.neighbors->destinations) sends_.push_back(BlockFor(edge.key));
      if (pattern_ == kNeighborAllgather) sends_ = {BlockFor(rank_)};
      break;
    default:
      break;
  }
}

void Call::ListReductionBlocks() {
  int input = size_;
  int output = size_;
  if (pattern_ == kReduceScatter) {
    for (int rank = 0; rank < ranks_; ++rank) shares_.push_back(BlockFor(rank).size);
    input = std::reduce(shares_.begin(), shares_.end());
    output = in_place_ ? input : shares_[rank_];
  }
  sends_.push_back({input, static_cast<uint64_t>(rank_)});
  receives_.push_back({output, 0, pattern_ != kReduce || rank_ == root_});
}

void Call::MakeBuffers(Random& shared, Random& own) {
  std::shared_ptr<Layout> layout;
  if (IsReduction()) {
    bool plain = operation_->function == nullptr;
#ifndef OPEN_MPI
    // These may be left to MPICH, which overruns its own buffers with some derived types.
    plain = plain || form_ != Form::kBlocking;
#endif
    layout = plain ? std::make_shared<Layout>(element_)
                   : DrawLayout(element_, spacing_ == Spacing::kV ? grain_ : size_, shared);
    reduction_.emplace(*operation_, layout);
    for (int& share : shares_) share /= layout->elements();
  }
  const auto make = [&](std::optional<Buffer>& buffer, const std::vector<Block>& blocks,
                        bool one_block) {
    Ints sizes;
    for (const Block& block : blocks) sizes.push_back(block.size);
    buffer.emplace(element_, sizes, one_block ? Spacing::kEqual : spacing_, own, layout);
  };
  const bool gathers =
      pattern_ == kGather || pattern_ == kAllgather || pattern_ == kNeighborAllgather;
  make(send_, sends_, IsReduction() || gathers);
  make(receive_, receives_, IsReduction() || pattern_ == kScatter);
}

Values Call::Input(uint64_t key) const {
  key = Hash(values_key_, key);
  if (!IsReduction()) return [key](int i) { return Hash(key, i); };
  return [key, operand = operation_->operand](int i) { return operand(Hash(key, i)); };
}

void Call::Fill(uint64_t key) {
  values_key_ = key;
  send_->Clear(Hash(key, rank_, 0));
  receive_->Clear(Hash(key, rank_, 1));
  const bool from_output = in_place_ && pattern_ != kScatter;
  int block = from_output && (pattern_ == kGather || pattern_ == kAllgather) ? rank_ : 0;
  for (const Block& sent : sends_)
    (from_output ? receive_ : send_)->Write(block++, Input(sent.key));
}

void Call::ExpectReduction() {
  const int contributors = pattern_ == kScan ? rank_ + 1 : pattern_ == kExscan ? rank_ : ranks_;
  if (!receives_[0].arrives || (contributors == 0 && in_place_)) return;
  int first = 0;
  int count = contributors == 0 ? 0 : size_;
  if (pattern_ == kReduceScatter) {
    const int elements = reduction_->layout()->elements();
    first = elements * std::reduce(shares_.begin(), shares_.begin() + rank_);
    count = elements * shares_[rank_];
  }
  std::vector<Values> inputs;
  for (int rank = 0; rank < contributors; ++rank) inputs.push_back(Input(rank));
  receive_->Expect(0, count, [&](int i) {
    uint64_t result = inputs[0](first + i);
    for (int rank = 1; rank < contributors; ++rank) {
      result = operation_->combine(result, inputs[rank](first + i));
    }
    return result;
  });
}

void Call::Check() {
  if (IsReduction()) ExpectReduction();
  for (int i = 0; !IsReduction() && i < std::ssize(receives_); ++i) {
    if (receives_[i].arrives) receive_->Expect(i, receives_[i].size, Input(receives_[i].key));
  }
  for (const auto& [side, buffer] : {std::pair("send", &send_), std::pair("receive", &receive_)}) {
    if (const std::string difference = (*buffer)->Difference(); !difference.empty()) {
      Fail(name_ + "\n  The " + side + " buffer has " + difference);
    }
  }
}

}  // namespace tutti::test
