#include "coll/ml/validation.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

// Far above any memory, and low enough that sums over ranks' blocks cannot overflow.
constexpr size_t kMostBytes = size_t{1} << 47;
// A user's operation gets whole items, laid out in scratch memory.
constexpr ptrdiff_t kWidestUserItem = ptrdiff_t{1} << 36;

template <class... Words>
[[gnu::cold, gnu::noinline]] absl::Status Refuse(Fault fault, const char* call_name,
                                                 Words... words) {
  return Error(fault, absl::StrCat(call_name, ": ", words...));
}

[[gnu::always_inline]] inline absl::Status CheckItems(const void* base, size_t count,
                                                      const Datatype& type, const char* call_name) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, type.size(), &bytes) || bytes > kMostBytes) [[unlikely]] {
    return Refuse(Fault::kCount, call_name, "count ", count, " makes more than 2^47 bytes");
  }
  // A type with absolute addresses goes with a null buffer.
  if (base == nullptr && bytes != 0 && type.true_lower_bound() == 0) [[unlikely]] {
    return Refuse(Fault::kBuffer, call_name, "a buffer is null, but its count is ", count);
  }
  return absl::OkStatus();
}

absl::Status CheckBlocks(const Buffer& buffer, const Call& call, int rank, int ranks) {
  if (buffer.blocks.size() != static_cast<size_t>(ranks)) {
    return Refuse(Fault::kCount, call.name, buffer.blocks.size(), " counts for ", ranks, " ranks");
  }
  // The blocks of a reduce-scatter lie in its input, and a rank with no share needs no output.
  const bool describes_input = call.collective == Collective::kReduceScatter && !call.in_place;
  absl::Status status;
  for (int r = 0; r < ranks; ++r) {
    const Datatype::Block& block = buffer.blocks[r];
    const void* base =
        Convertor::Displace(describes_input ? call.send.base : buffer.base, block.displacement);
    status.Update(CheckItems(base, block.count, *block.type, call.name));
    if (describes_input && r == rank) {
      status.Update(CheckItems(buffer.base, block.count, *block.type, call.name));
    }
  }
  return status;
}

[[gnu::always_inline]] inline absl::Status CheckBuffer(const Buffer& buffer, const Call& call,
                                                       int rank, int ranks) {
  if (!buffer.blocks.empty()) return CheckBlocks(buffer, call, rank, ranks);
  if (buffer.type == nullptr) return absl::OkStatus();
  return CheckItems(buffer.base, buffer.count, *buffer.type, call.name);
}

absl::Status CheckReduction(const Call& call, int rank, int ranks) {
  const Datatype& type = *call.receive.type;
  const Operation& operation = *call.operation;
  if (operation.kind() == Operator::kUser) {
    if (type.true_extent() > kWidestUserItem) {
      return Refuse(Fault::kLimit, call.name, "a user's operation takes items that span at most ",
                    kWidestUserItem, " bytes, not ", type.true_extent());
    }
  } else if (operation.KernelFor(type.element()) == nullptr && type.size() != 0) [[unlikely]] {
    return Refuse(Fault::kOperation, call.name, "operation ", NameOf(operation.kind()),
                  " is not defined on ", NameOf(type.element()), " elements");
  }
  if (!call.receive.blocks.empty()) return CheckBlocks(call.receive, call, rank, ranks);
  const void* input = call.in_place ? call.receive.base : call.send.base;
  const bool gets_result = call.collective == Collective::kReduce
                               ? rank == call.root
                               : call.collective != Collective::kExscan || rank != 0;
  const void* either = gets_result && input != nullptr ? call.receive.base : input;
  return CheckItems(either, call.receive.count, type, call.name);
}

}  // namespace

absl::Status Validate(const Call& call, int rank, int ranks) {
  if (IsRooted(call.collective)) {
    if (call.root < 0 || call.root >= ranks) [[unlikely]] {
      return Refuse(Fault::kRoot, call.name, "root ", call.root, " is not from 0 to ", ranks - 1);
    }
    if (call.in_place && rank != call.root && call.collective != Collective::kBcast) [[unlikely]] {
      return Refuse(Fault::kBuffer, call.name, "only the root may work in place");
    }
  }
  if (Reduces(call.collective)) return CheckReduction(call, rank, ranks);
  if (absl::Status status = CheckBuffer(call.send, call, rank, ranks); !status.ok()) return status;
  return CheckBuffer(call.receive, call, rank, ranks);
}

absl::Status ValidateBuffer(const Buffer& buffer, const char* call_name) {
  return CheckItems(buffer.base, buffer.count, *buffer.type, call_name);
}

}  // namespace tutti::core
