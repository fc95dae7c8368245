// From tensors to the plain memory that Tutti reads and writes.
#pragma once

#include <ATen/core/Tensor.h>
#include <tutti/tutti.h>

#include <cstddef>
#include <span>
#include <string>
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

// What Tutti cannot serve, but Gloo may. Nothing has been started when it is thrown.
class Unserved : public c10::ValueError {
 public:
  explicit Unserved(const std::string& message)
      : c10::ValueError(c10::SourceLocation{__func__, __FILE__, __LINE__}, message) {}
};

// A collective is no step for autograd, and may write to a parameter or an inference tensor.
using BelowAutograd = at::AutoDispatchBelowADInplaceOrView;

// Both throw unless the backend can take the tensor.
void CheckDevice(const at::Tensor& tensor);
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
  // An output that the operation writes by itself.
  void Declare(const at::Tensor& tensor) { results_.push_back({tensor, tensor}); }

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
