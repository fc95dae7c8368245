// The calls of torch.distributed, each as calls of Tutti's.
//
// Ranks may spell one collective differently: with or without split lists, with a list or with one
// tensor. So which of Tutti's collectives it becomes follows only from what all of them know.
#pragma once

#include <tutti/tutti.h>

#include <cstdint>
#include <torch/csrc/distributed/c10d/Types.hpp>
#include <vector>

#include "operands.h"
#include "work.h"

namespace tutti_torch {

using Tensors = std::vector<at::Tensor>;
using Splits = std::vector<int64_t>;

void CheckPaired(size_t outputs, size_t inputs);

// Starts the operations of one work.
class Launch {
 public:
  using Op = c10d::ReduceOp::RedOpType;

  Launch(tutti::Communicator& communicator, Work& work)
      : communicator_(communicator), work_(work), operands_(work.operands()) {}

  void Broadcast(const at::Tensor& tensor, int root);
  void Allreduce(const at::Tensor& tensor, Op op);
  void Reduce(const at::Tensor& tensor, Op op, int root);
  void ReduceScatter(const at::Tensor& output, const at::Tensor& input, Op op);
  void ReduceScatter(const at::Tensor& output, const Tensors& inputs, Op op);
  void Allgather(const at::Tensor& output, const at::Tensor& input);
  void Allgather(const Tensors& outputs, const at::Tensor& input);
  void Gather(const Tensors& outputs, const at::Tensor& input, int root);
  void Scatter(const at::Tensor& output, const Tensors& inputs, int root);
  void Alltoall(const at::Tensor& output, const at::Tensor& input, const Splits& output_splits,
                const Splits& input_splits);
  void Alltoall(const Tensors& outputs, const Tensors& inputs);
  // It completes after those works.
  void Barrier(const std::vector<c10::intrusive_ptr<c10d::Work>>& earlier);
  void Send(const at::Tensor& tensor, int peer, int tag);
  void Receive(const at::Tensor& tensor, int peer, int tag);

  // For a coalesced call, which must not be refused when a part of it has started.
  static void CheckAll(const Tensors& tensors);
  static void CheckAll(const Tensors& tensors, Op op);

 private:
  void Start(tutti::Call&& call) { work_.Add(communicator_.Start(std::move(call))); }
  void ReduceShares(Bytes out, Bytes in, const std::vector<size_t>& bytes, at::ScalarType dtype,
                    Op op);
  void NoteAverage(Op op);

  tutti::Communicator& communicator_;
  Work& work_;
  Operands& operands_;
};

}  // namespace tutti_torch
