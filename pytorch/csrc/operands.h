// From tensors to the plain memory that Tutti reads and writes.
#pragma once

#include <ATen/core/Tensor.h>
#include <tutti/tutti.h>

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace tutti_torch {

using Bytes = std::span<std::byte>;

// Several tensors as the blocks of one buffer, so that a list needs no copy.
struct Scattered {
  tutti::Blocks blocks() const { return {counts, offsets}; }

  Bytes memory;  // From the lowest tensor to the end of the highest.
  std::vector<size_t> counts;
  std::vector<size_t> offsets;
};

// Throws unless the backend can take the tensor.
void CheckTensor(const at::Tensor& tensor);

// Whether its memory holds its values, in order.
inline bool IsPlain(const at::Tensor& tensor) {
  return tensor.is_contiguous() && !tensor.is_conj() && !tensor.is_neg();
}

// The tensors of one operation, which it keeps alive. One that is not plain goes through a
// copy. Name the outputs first: an input that overlaps one is copied too.
class Operands {
 public:
  Bytes Output(const at::Tensor& tensor);  // It may be an input as well.
  Bytes Input(const at::Tensor& tensor);
  Scattered Outputs(const std::vector<at::Tensor>& tensors);
  Scattered Inputs(const std::vector<at::Tensor>& tensors);
  Bytes Joined(const std::vector<at::Tensor>& inputs);  // A copy, end to end.

  // Turns the sums in the outputs into means.
  void DivideOutputsBy(int ranks) { divisor_ = ranks; }

  // Once the operation is complete.
  void Deliver();

  std::vector<at::Tensor> outputs() const;

 private:
  struct Result {
    at::Tensor given;
    at::Tensor plain;  // The same tensor, if that will do.
  };

  std::vector<Result> results_;
  std::vector<at::Tensor> inputs_;
  int divisor_ = 1;
};

}  // namespace tutti_torch
