// Any collective on a communicator of one rank: at most a copy.
#pragma once

#include "coll/ml/algorithms/table.h"

namespace tutti::core {

struct OwnCopy {
  Convertor source;
  Convertor destination;
};

[[gnu::always_inline]] inline OwnCopy CopyOfOneRank(const Call& call) {
  if (call.in_place || TraitsOf(call.collective).input == Holds::kNothing ||
      !GetsResult(call.collective, 0, 0))
    return {};
  // A choice between the two themselves would force the call into memory.
  Buffer input = call.send;
  if (Reduces(call.collective)) input.CopyFields(call.receive);
  input.base = call.send.base;
  return {input.Block(0), call.receive.Block(0)};
}

extern const Algorithm kAlone;

}  // namespace tutti::core
