// Makes any collective call to an MPI, for the adapter and for the benchmark's plug-in.
#pragma once

#include <mpi.h>

#include "coll/ml/call/traits.h"

namespace tutti::core::mpi {

// Enough for each collective. A reduction is a sum.
struct NativeArguments {
  const void* input;
  void* output;
  int count;
  const int* counts;
  const int* offsets;
  MPI_Datatype type;
  int root;
};

// Calls `function` with those that the MPI function takes before its communicator.
template <class Function>
auto Spread(Collective collective, const NativeArguments& given, const Function& function) {
  const CollectiveTraits& traits = TraitsOf(collective);
  const auto finish = [&](auto... words) {
    return IsRooted(collective) ? function(words..., given.root) : function(words...);
  };
  const auto add_output = [&](auto... words) {
    return traits.output == Holds::kUnequalBlocks
               ? finish(words..., given.output, given.counts, given.offsets, given.type)
               : finish(words..., given.output, given.count, given.type);
  };
  const bool unequal = traits.input == Holds::kUnequalBlocks;
  if (traits.output == Holds::kNothing) return finish();
  if (traits.input == Holds::kNothing) return add_output();
  if (traits.reduces) {
    return unequal ? finish(given.input, given.output, given.counts, given.type, MPI_SUM)
                   : finish(given.input, given.output, given.count, given.type, MPI_SUM);
  }
  return unequal ? add_output(given.input, given.counts, given.offsets, given.type)
                 : add_output(given.input, given.count, given.type);
}

}  // namespace tutti::core::mpi
