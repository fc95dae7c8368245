#include "coll/ml/call/validation.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "coll/ml/call/neighborhood.h"

namespace tutti::core::validation {
namespace {

// A user's operation gets whole items, laid out in scratch memory.
constexpr ptrdiff_t kWidestUserItem = ptrdiff_t{1} << 36;

template <class... Words>
absl::Status Refuse(Fault fault, const char* call_name, Words... words) {
  return Error(fault, absl::StrCat(call_name, ": ", words...));
}

}  // namespace

absl::Status BadRoot(const char* call_name, int root, int ranks) {
  return Refuse(Fault::kRoot, call_name, "root ", root, " is not from 0 to ", ranks - 1);
}

absl::Status InPlaceOffRoot(const char* call_name) {
  return Refuse(Fault::kBuffer, call_name, "only the root may work in place");
}

absl::Status HugeCount(const char* call_name, size_t count) {
  return Refuse(Fault::kCount, call_name, "count ", count, " makes more than 2^47 bytes");
}

absl::Status NullBuffer(const char* call_name, size_t count) {
  return Refuse(Fault::kBuffer, call_name, "a buffer is null, but its count is ", count);
}

absl::Status CheckWithoutKernel(const char* call_name, Operator kind, const Datatype& type) {
  if (kind != Operator::kUser && type.size() != 0) {
    return Refuse(Fault::kOperation, call_name, "operation ", NameOf(kind), " is not defined on ",
                  NameOf(type.element()), " elements");
  }
  if (type.true_extent() > kWidestUserItem) {
    return Refuse(Fault::kLimit, call_name, "a user's operation takes items that span at most ",
                  kWidestUserItem, " bytes, not ", type.true_extent());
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

absl::Status CheckOnEdges(const Call& call) {
  if (call.neighbors == nullptr)
    return Refuse(Fault::kArgument, call.name, "the communicator has no neighbours or grid");
  if (call.in_place) return Refuse(Fault::kBuffer, call.name, "it cannot work in place");
  absl::Status status;
  if (call.neighbors->sends())
    status = CheckBuffer(call.send, call, 0, static_cast<int>(call.neighbors->destinations.size()));
  if (call.neighbors->receives())
    status.Update(
        CheckBuffer(call.receive, call, 0, static_cast<int>(call.neighbors->sources.size())));
  return status;
}

}  // namespace tutti::core::validation
