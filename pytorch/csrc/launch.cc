#include "launch.h"

#include <algorithm>
#include <functional>
#include <torch/csrc/distributed/c10d/Utils.hpp>

#include "reduction.h"
#include "sparse.h"

namespace tutti_torch {
namespace {

using at::Tensor;

void CheckAlike(at::TensorList tensors, const Tensor& model) {
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK_VALUE(tensor.scalar_type() == model.scalar_type(),
                      "tutti: the tensors of a call must have one type, but there are ",
                      tensor.scalar_type(), " and ", model.scalar_type());
  }
}

// The bytes of `whole` for each rank, each of which must be as large as `share`.
std::vector<size_t> EqualShares(const Tensor& whole, const Tensor& share, int ranks) {
  CheckAlike(whole, share);
  CheckTensor(whole);
  CheckTensor(share);
  TORCH_CHECK_VALUE(whole.numel() == share.numel() * ranks, "tutti: the whole tensor has ",
                    whole.numel(), " items, and the shares of ", ranks, " ranks have ",
                    share.numel() * ranks, "; they must be equal");
  std::vector<size_t> bytes(ranks, share.nbytes());
  return bytes;
}

// The bytes of `tensor` for each rank, from its number of rows. With no splits, they are equal.
std::vector<size_t> SplitBytes(const Tensor& tensor, const Splits& splits, int ranks) {
  c10d::checkSplitSizes(splits, tensor, ranks);
  const size_t row_bytes = tensor.size(0) == 0 ? 0 : tensor.nbytes() / tensor.size(0);
  std::vector<size_t> bytes(ranks, tensor.nbytes() / ranks);
  for (size_t rank = 0; rank < splits.size(); ++rank) bytes[rank] = splits[rank] * row_bytes;
  return bytes;
}

}  // namespace

void CheckPaired(size_t outputs, size_t inputs) {
  TORCH_CHECK_VALUE(outputs == inputs, "tutti: the call has ", outputs, " outputs for ", inputs,
                    " inputs");
}

void Launch::CheckAll(const Tensors& tensors) { std::ranges::for_each(tensors, CheckTensor); }

void Launch::CheckAll(const Tensors& tensors, Op op) {
  CheckAll(tensors);
  for (const Tensor& tensor : tensors) WithReduction(op, tensor.scalar_type(), [](const auto&) {});
}

void Launch::Broadcast(const Tensor& tensor, int root) {
  Start(tutti::Bcast(operands_.Output(tensor), root));
}

void Launch::Allreduce(const Tensor& tensor, Op op) {
  if (tensor.is_sparse()) return StartSparseAllreduce(communicator_, work_, tensor, op);
  const Bytes data = operands_.Output(tensor);
  WithReduction(op, tensor.scalar_type(), [&](const auto& as) {
    Start(tutti::Allreduce(tutti::kInPlace, as.ItemsOf(data), as.operation));
  });
  NoteAverage(op);
}

void Launch::Reduce(const Tensor& tensor, Op op, int root) {
  const Bytes data = operands_.Output(tensor);
  WithReduction(op, tensor.scalar_type(), [&](const auto& as) {
    Start(tutti::Reduce(tutti::kInPlace, as.ItemsOf(data), as.operation, root));
  });
  if (communicator_.rank() == root) NoteAverage(op);
}

void Launch::ReduceScatter(const Tensor& output, const Tensor& input, Op op) {
  const std::vector<size_t> bytes = EqualShares(input, output, communicator_.size());
  const Bytes out = operands_.Output(output);
  ReduceShares(out, operands_.Input(input), bytes, output.scalar_type(), op);
}

void Launch::ReduceScatter(const Tensor& output, const Tensors& inputs, Op op) {
  CheckAlike(inputs, output);
  const Bytes out = operands_.Output(output);
  const Bytes in = operands_.Joined(inputs);
  std::vector<size_t> bytes;
  for (const Tensor& input : inputs) bytes.push_back(input.nbytes());
  ReduceShares(out, in, bytes, output.scalar_type(), op);
}

void Launch::ReduceShares(Bytes out, Bytes in, const std::vector<size_t>& bytes,
                          at::ScalarType dtype, Op op) {
  const bool are_equal = std::ranges::count(bytes, out.size()) == communicator_.size();
  WithReduction(op, dtype, [&]<class T>(const Reduction<T>& as) {
    if (are_equal) {
      return Start(tutti::ReduceScatterBlock(as.ItemsOf(in), as.ItemsOf(out), as.operation));
    }
    std::vector<size_t> counts = bytes;
    for (size_t& count : counts) count /= sizeof(T);
    Start(tutti::ReduceScatter(as.ItemsOf(in), as.ItemsOf(out), counts, as.operation));
  });
  NoteAverage(op);
}

// In the v form, since another rank may pass a list, whose tensors lie anywhere.
void Launch::Allgather(const Tensor& output, const Tensor& input) {
  const std::vector<size_t> bytes = EqualShares(output, input, communicator_.size());
  const Bytes out = operands_.Output(output);
  if (IsPlain(input) && input.data_ptr() == out.data() + input.nbytes() * communicator_.rank()) {
    return Start(tutti::Allgatherv(tutti::kInPlace, out, {bytes}));
  }
  Start(tutti::Allgatherv(operands_.Input(input), out, {bytes}));
}

void Launch::Allgather(const Tensors& outputs, const Tensor& input) {
  CheckAlike(outputs, input);
  const Scattered out = operands_.Outputs(outputs);
  Start(tutti::Allgatherv(operands_.Input(input), out.memory, out.blocks()));
}

void Launch::Gather(const Tensors& outputs, const Tensor& input, int root) {
  CheckAlike(outputs, input);
  const Scattered out = operands_.Outputs(outputs);
  Start(tutti::Gatherv(operands_.Input(input), out.memory, out.blocks(), root));
}

void Launch::Scatter(const Tensor& output, const Tensors& inputs, int root) {
  CheckAlike(inputs, output);
  const Bytes out = operands_.Output(output);
  const Scattered in = operands_.Inputs(inputs);
  Start(tutti::Scatterv(in.memory, in.blocks(), out, root));
}

// In the v form, since equal shares on this rank say nothing of those between the others.
void Launch::Alltoall(const Tensor& output, const Tensor& input, const Splits& output_splits,
                      const Splits& input_splits) {
  CheckAlike(input, output);
  const Bytes out = operands_.Output(output);
  const Bytes in = operands_.Input(input);
  const std::vector<size_t> out_counts = SplitBytes(output, output_splits, communicator_.size());
  const std::vector<size_t> in_counts = SplitBytes(input, input_splits, communicator_.size());
  Start(tutti::Alltoallv(in, {in_counts}, out, {out_counts}));
}

void Launch::Alltoall(const Tensors& outputs, const Tensors& inputs) {
  CheckPaired(outputs.size(), inputs.size());
  for (size_t rank = 0; rank < inputs.size(); ++rank) CheckAlike(outputs[rank], inputs[rank]);
  const Scattered out = operands_.Outputs(outputs);
  const Scattered in = operands_.Inputs(inputs);
  Start(tutti::Alltoallv(in.memory, in.blocks(), out.memory, out.blocks()));
}

void Launch::Barrier(const std::vector<c10::intrusive_ptr<c10d::Work>>& earlier) {
  for (const auto& work : earlier) work_.CompleteAfter(work);
  Start(tutti::Barrier());
}

void Launch::Send(const Tensor& tensor, int peer, int tag) {
  Start(tutti::Send(operands_.Input(tensor), peer, tag));
}

void Launch::Receive(const Tensor& tensor, int peer, int tag) {
  Start(tutti::Receive(operands_.Output(tensor), peer, tag));
}

void Launch::NoteAverage(Op op) {
  if (op == c10d::ReduceOp::AVG) operands_.DivideOutputsBy(communicator_.size());
}

}  // namespace tutti_torch
