#include "operands.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/view_as_real.h>

#include <algorithm>
#include <cstdint>

namespace tutti_torch {
namespace {

at::Tensor PlainCopy(const at::Tensor& tensor) {
  const BelowAutograd guard;
  return tensor.new_empty(tensor.sizes()).copy_(tensor);
}

Bytes BytesOf(const at::Tensor& plain) {
  return {static_cast<std::byte*>(plain.data_ptr()), plain.nbytes()};
}

uintptr_t StartOf(Bytes bytes) { return reinterpret_cast<uintptr_t>(bytes.data()); }

bool Overlap(Bytes left, Bytes right) {
  return StartOf(left) < StartOf(right) + right.size() &&
         StartOf(right) < StartOf(left) + left.size();
}

Scattered Span(const std::vector<Bytes>& parts) {
  uintptr_t low = UINTPTR_MAX;
  uintptr_t high = 0;
  for (const Bytes part : parts) {
    if (part.empty()) continue;
    low = std::min(low, StartOf(part));
    high = std::max(high, StartOf(part) + part.size());
  }
  Scattered scattered;
  if (low < high) scattered.memory = {reinterpret_cast<std::byte*>(low), high - low};
  for (const Bytes part : parts) {
    scattered.counts.push_back(part.size());
    scattered.offsets.push_back(part.empty() ? 0 : StartOf(part) - low);
  }
  return scattered;
}

}  // namespace

void CheckDevice(const at::Tensor& tensor) {
  if (tensor.is_cpu()) return;
  throw Unserved(c10::str("tutti: the backend takes CPU tensors, but one is on ", tensor.device()));
}

void CheckTensor(const at::Tensor& tensor) {
  CheckDevice(tensor);
  if (tensor.is_quantized()) throw Unserved("tutti: the backend takes no quantized tensors");
  TORCH_CHECK_VALUE(tensor.layout() == at::kStrided && !tensor.is_nested(),
                    "tutti: this call takes dense tensors, but one is a ", tensor.toString());
}

Bytes Operands::Output(const at::Tensor& tensor) {
  CheckTensor(tensor);
  results_.push_back({tensor, IsPlain(tensor) ? tensor : PlainCopy(tensor)});
  return BytesOf(results_.back().plain);
}

Bytes Operands::Input(const at::Tensor& tensor) {
  CheckTensor(tensor);
  const auto overlaps = [&](const Result& result) {
    return Overlap(BytesOf(result.plain), BytesOf(tensor));
  };
  const bool usable = IsPlain(tensor) && std::ranges::none_of(results_, overlaps);
  return BytesOf(inputs_.emplace_back(usable ? tensor : PlainCopy(tensor)));
}

Scattered Operands::Outputs(const std::vector<at::Tensor>& tensors) {
  std::vector<Bytes> parts;
  for (const at::Tensor& tensor : tensors) parts.push_back(Output(tensor));
  return Span(parts);
}

Scattered Operands::Inputs(const std::vector<at::Tensor>& tensors) {
  std::vector<Bytes> parts;
  for (const at::Tensor& tensor : tensors) parts.push_back(Input(tensor));
  return Span(parts);
}

Bytes Operands::Joined(const std::vector<at::Tensor>& inputs) {
  if (inputs.empty()) return {};
  const BelowAutograd guard;
  std::vector<at::Tensor> flat;
  for (const at::Tensor& input : inputs) {
    CheckTensor(input);
    flat.push_back(input.reshape(-1));
  }
  return Input(at::cat(flat));
}

void Operands::Deliver() {
  const BelowAutograd guard;
  for (const auto& [given, plain] : results_) {
    if (divisor_ != 1) {
      const at::Tensor real = plain.is_complex() ? at::view_as_real(plain) : plain;
      const bool is_whole = at::isIntegralType(plain.scalar_type(), /*includeBool=*/false);
      real.div_(divisor_, is_whole ? std::optional<std::string_view>("trunc") : std::nullopt);
    }
    if (!plain.is_same(given)) given.copy_(plain);
  }
}

std::vector<at::Tensor> Operands::outputs() const {
  std::vector<at::Tensor> tensors;
  for (const Result& result : results_) tensors.push_back(result.given);
  return tensors;
}

}  // namespace tutti_torch
