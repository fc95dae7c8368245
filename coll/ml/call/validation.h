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
[[gnu::cold]] absl::Status WrongBlockCount(const char* call_name, size_t blocks, int peers);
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

[[gnu::always_inline]] inline absl::Status CheckBlocks(const void* base,
                                                       std::span<const Datatype::Block> blocks,
                                                       int peers, const char* call_name) {
  if (std::ssize(blocks) != peers) return WrongBlockCount(call_name, blocks.size(), peers);
  for (const auto& [displacement, count, type] : blocks) {
    if (count == 0) continue;
    absl::Status status =
        CheckItems(Convertor::Displace(base, displacement), count, *type, call_name);
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

[[gnu::always_inline]] inline absl::Status CheckBuffer(const Buffer& buffer, int peers,
                                                       const char* call_name) {
  if (!buffer.blocks.empty()) return CheckBlocks(buffer.base, buffer.blocks, peers, call_name);
  if (buffer.type == nullptr) return absl::OkStatus();
  return CheckItems(buffer.base, buffer.count, *buffer.type, call_name);
}

[[gnu::always_inline]] inline absl::Status CheckReduction(const Call& call, int rank, int ranks) {
  const Datatype& type = *call.receive.type;
  if (call.operation->KernelFor(type.element()) == nullptr) [[unlikely]] {
    if (absl::Status status = CheckWithoutKernel(call.name, call.operation->kind(), type);
        !status.ok())
      return status;
  }
  const void* input = call.in_place ? call.receive.base : call.send.base;
  // The blocks of a reduce-scatter lie in its input, and a rank with no share needs no output.
  if (const std::span shares = call.receive.blocks; !shares.empty()) {
    const absl::Status status = CheckBlocks(input, shares, ranks, call.name);
    return status.ok() ? CheckItems(call.receive.base, shares[rank].count, type, call.name)
                       : status;
  }
  const bool gets_result = GetsResult(call.collective, rank, call.root);
  const void* null_if_any = gets_result && input != nullptr ? call.receive.base : input;
  return CheckItems(null_if_any, call.receive.count, type, call.name);
}

}  // namespace validation

[[gnu::always_inline]] inline absl::Status Validate(const Call& call, int rank, int ranks) {
  if (IsRooted(call.collective)) {
    if (call.root < 0 || call.root >= ranks)
      return validation::BadRoot(call.name, call.root, ranks);
    if (call.in_place && rank != call.root && TraitsOf(call.collective).input != Holds::kNothing) {
      return validation::InPlaceOffRoot(call.name);
    }
  }
  if (Reduces(call.collective)) return validation::CheckReduction(call, rank, ranks);
  if (IsNeighborhood(call.collective)) return validation::CheckOnEdges(call.Copy());
  if (absl::Status status = validation::CheckBuffer(call.send, ranks, call.name); !status.ok()) {
    return status;
  }
  return validation::CheckBuffer(call.receive, ranks, call.name);
}

// A buffer without blocks.
inline absl::Status ValidateBuffer(const Buffer& buffer, const char* call_name) {
  return validation::CheckItems(buffer.base, buffer.count, *buffer.type, call_name);
}

}  // namespace tutti::core
