// One collective call as one rank makes it: its buffers, its arguments and what it should deliver.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "coll/ml/call/call.h"
#include "tests/coll/ml/content.h"
#include "tests/coll/ml/guarded_buffer.h"
#include "tests/coll/ml/type_model.h"

namespace tutti::test {

// What all ranks know of the call. Each can work out every other's data from it.
struct Case {
  core::Collective collective = core::Collective::kBarrier;
  int root = 0;
  size_t elements = 0;  // Of the message or a block. The v forms' blocks vary from 0 to this.
  const Content* content = Contents().data();
  Spread spread = Spread::kDense;
  bool in_place = false;
  uint64_t seed = 0;
};

// Draws everything but the number of elements.
Case RandomCase(core::Collective collective, int ranks, Dice& dice);
std::string Describe(const Case& test_case);

class Trial {
 public:
  // Some buffers come from `heap`, unless that is null.
  Trial(const Case& test_case, int rank, int ranks, core::SharedHeap* heap);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const core::Call& call() const { return call_; }

  // Puts new data in the buffers.
  void Refill();
  // Empty if the call delivered what it should, and touched nothing else.
  std::string Verdict();

 private:
  void PrepareReduction();
  void PrepareExchange();
  GuardedBuffer OneBlock(size_t elements, bool sends) const;
  GuardedBuffer AllBlocks(bool sends) const;
  std::shared_ptr<const TypeModel> ModelFor(size_t elements, uint64_t salt) const;
  core::SharedHeap* HeapFor(bool sends) const;

  void ExpectReduction();
  void ExpectExchange();
  size_t ElementsBetween(int sender, int receiver) const;
  Bytes DataBetween(int sender, int receiver) const;
  Bytes Reduction(int senders, int receiver) const;

  const Case case_;
  const int rank_;
  const int ranks_;
  core::SharedHeap* const heap_;
  uint64_t round_ = 0;
  GuardedBuffer send_;
  GuardedBuffer receive_;
  core::Ref<core::Operation> operation_;
  core::Call call_;
};

}  // namespace tutti::test
