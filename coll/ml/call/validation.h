// Refuses a bad call before it has taken its place in the order of its communicator. The common
// checks are inline, where a caller that knows its collective keeps only those that apply.
#pragma once

#include "absl/status/status.h"
#include "coll/ml/call/call.h"

namespace tutti::core {
namespace validation {

// Far above any memory, and low enough that sums over ranks' blocks cannot overflow.
inline constexpr size_t kMaxBytes = size_t{1} << 47;

[[gnu::cold]] absl::Status BadRoot(const char* call_name, int root, int ranks);
[[gnu::cold]] absl::Status InPlaceOffRoot(const char* call_name);
[[gnu::cold]] absl::Status HugeCount(const char* call_name, size_t count);
[[gnu::cold]] absl::Status NullBuffer(const char* call_name, size_t count);
absl::Status CheckWithoutKernel(const char* call_name, Operator kind, const Datatype& type);
absl::Status CheckBlocks(const Buffer& buffer, const Call& call, int rank, int ranks);
absl::Status CheckOnEdges(const Call& call);

[[gnu::always_inline]] inline absl::Status CheckItems(const void* base, size_t count,
                                                      const Datatype& type, const char* call_name) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, type.size(), &bytes) || bytes > kMaxBytes) {
    return HugeCount(call_name, count);
  }
  // A type with absolute addresses goes with a null buffer.
  if (base == nullptr && bytes != 0 && type.true_lower_bound() == 0) {
    return NullBuffer(call_name, count);
  }
  return absl::OkStatus();
}

[[gnu::always_inline]] inline absl::Status CheckBuffer(const Buffer& buffer, const Call& call,
                                                       int rank, int ranks) {
  if (!buffer.blocks.empty()) return CheckBlocks(buffer, call, rank, ranks);
  if (buffer.type == nullptr) return absl::OkStatus();
  return CheckItems(buffer.base, buffer.count, *buffer.type, call.name);
}

[[gnu::always_inline]] inline absl::Status CheckReduction(const Call& call, int rank, int ranks) {
  const Datatype& type = *call.receive.type;
  if (call.operation->KernelFor(type.element()) == nullptr) [[unlikely]] {
    if (absl::Status status = CheckWithoutKernel(call.name, call.operation->kind(), type);
        !status.ok())
      return status;
  }
  if (!call.receive.blocks.empty()) return CheckBlocks(call.receive, call, rank, ranks);
  const void* input = call.in_place ? call.receive.base : call.send.base;
  const bool gets_result = call.collective == Collective::kReduce
                               ? rank == call.root
                               : call.collective != Collective::kExscan || rank != 0;
  const void* null_if_any = gets_result && input != nullptr ? call.receive.base : input;
  return CheckItems(null_if_any, call.receive.count, type, call.name);
}

}  // namespace validation

[[gnu::always_inline]] inline absl::Status Validate(const Call& call, int rank, int ranks) {
  if (IsRooted(call.collective)) {
    if (call.root < 0 || call.root >= ranks)
      return validation::BadRoot(call.name, call.root, ranks);
    if (call.in_place && rank != call.root && call.collective != Collective::kBcast) {
      return validation::InPlaceOffRoot(call.name);
    }
  }
  if (Reduces(call.collective)) return validation::CheckReduction(call, rank, ranks);
  if (IsNeighborhood(call.collective)) return validation::CheckOnEdges(call);
  if (absl::Status status = validation::CheckBuffer(call.send, call, rank, ranks); !status.ok()) {
    return status;
  }
  return validation::CheckBuffer(call.receive, call, rank, ranks);
}

// A buffer without blocks.
inline absl::Status ValidateBuffer(const Buffer& buffer, const char* call_name) {
  return validation::CheckItems(buffer.base, buffer.count, *buffer.type, call_name);
}

}  // namespace tutti::core
