// The sum of sparse tensors, for which the ranks gather first the numbers of their entries and then
// the entries. Each adds them up in the same order, so all get the same bits.
#pragma once

#include <tutti/tutti.h>

#include <torch/csrc/distributed/c10d/Types.hpp>

#include "work.h"

namespace tutti_torch {

void StartSparseAllreduce(tutti::Communicator& communicator, Work& work, const at::Tensor& tensor,
                          c10d::ReduceOp::RedOpType op);

}  // namespace tutti_torch
