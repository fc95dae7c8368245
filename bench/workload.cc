#include "bench/workload.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

constexpr int kMaxRoots = 4;
constexpr size_t kAlignment = 4096;
constexpr Item kStampStep = 0x9e3779b1;

Item FactorOf(int rank) { return 2 * static_cast<Item>(rank) + 1; }
Item SumOfFactors(int ranks) { return static_cast<Item>(ranks) * static_cast<Item>(ranks); }

}  // namespace

absl::StatusOr<Workload> Workload::Make(const Case& what, int rank, SharedHeap* heap) {
  Workload workload(what, rank, what.memory == Memory::kShared ? heap : nullptr);
  if (workload.input_ && workload.output_) return workload;
  return Error(Fault::kLimit,
               absl::StrCat("there is too little ", NameOf(what.memory), " memory for ",
                            NameOf(what.collective), " of ", FormatSize(what.bytes)));
}

Workload::Workload(const Case& what, int rank, SharedHeap* heap)
    : what_(what),
      rank_(rank),
      count_(what.bytes / sizeof(Item)),
      grid_(HaloGrid(what.shape.ranks)),
      neighbors_(NeighborsOnGrid(grid_, rank)),
      input_(Allocate(what.input_bytes(), heap)),
      output_(Allocate(what.output_bytes(), heap)) {
  const int roots = IsRooted(what.collective) ? std::min(kMaxRoots, what.shape.ranks) : 1;
  for (int i = 0; i < roots; ++i) roots_.push_back(i * what.shape.ranks / roots);
}

Workload::Storage Workload::Allocate(size_t bytes, SharedHeap* heap) {
  const size_t padded = (bytes / kAlignment + 1) * kAlignment;
  void* block =
      heap != nullptr ? heap->Allocate(padded, kAlignment) : std::aligned_alloc(kAlignment, padded);
  if (block != nullptr) std::memset(block, 0, padded);
  return {static_cast<Item*>(block),
          [heap](void* old) { heap != nullptr ? heap->Free(old) : std::free(old); }};
}

Arguments Workload::arguments() const {
  return {what_.collective,         what_.form, input_.get(), output_.get(),
          static_cast<int>(count_), roots_,     grid_};
}

void Workload::WriteInput(size_t turn) {
  stamp_ += kStampStep;
  if (!Contributes(what_.collective, rank_, roots_[turn])) return;
  const Item factor = FactorOf(rank_);
  Item value = factor * stamp_;
  const bool has_input = TraitsOf(what_.collective).input != Holds::kNothing;
  Item* const input = has_input ? input_.get() : output_.get();
  for (Item& item : std::span(input, what_.input_bytes() / sizeof(Item))) {
    item = value;
    value += factor;
  }
}

Workload::Ramp Workload::ExpectedBlock(int block, int root) const {
  if (IsNeighborhood(what_.collective)) {
    const size_t opposite_face = what_.input_bytes() > what_.bytes ? block ^ 1 : 0;
    return {FactorOf(neighbors_[block]), static_cast<Item>(stamp_ + opposite_face * count_)};
  }
  // Where an input has a block for each rank, this rank's part comes from its own.
  const Item start = stamp_ + (what_.input_bytes() > what_.bytes ? rank_ * count_ : 0);
  const DataFlow flow = TraitsOf(what_.collective).flow;
  if (!Reduces(what_.collective))
    return {FactorOf(flow == DataFlow::kFromRoot ? root : block), start};
  if (what_.collective == Collective::kScan) return {SumOfFactors(rank_ + 1), start};
  return {SumOfFactors(flow == DataFlow::kToHigherRanks ? rank_ : what_.shape.ranks), start};
}

bool Workload::OutputIsRight(size_t turn) const {
  if (!GetsResult(what_.collective, rank_, roots_[turn])) return true;
  Item differences = 0;
  for (int block = 0; block * what_.bytes < what_.output_bytes(); ++block) {
    const Ramp ramp = ExpectedBlock(block, roots_[turn]);
    Item value = ramp.factor * ramp.start;
    for (const Item item : std::span(&output_[block * count_], count_)) {
      differences |= item ^ value;
      value += ramp.factor;
    }
  }
  return differences == 0;
}

}  // namespace tutti::core
