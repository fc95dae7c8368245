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

absl::Status WrongBlockCount(const char* call_name, size_t blocks, int peers) {
  return Refuse(Fault::kCount, call_name, blocks, " counts for ", peers, " ranks");
}

absl::Status CheckOnEdges(const Call& call) {
  if (call.neighbors == nullptr)
    return Refuse(Fault::kArgument, call.name, "the communicator has no neighbours or grid");
  if (call.in_place) return Refuse(Fault::kBuffer, call.name, "it cannot work in place");
  const Neighborhood& neighbors = *call.neighbors;
  absl::Status status;
  if (neighbors.sends())
    status = CheckBuffer(call.send, static_cast<int>(neighbors.destinations.size()), call.name);
  if (neighbors.receives())
    status.Update(CheckBuffer(call.receive, static_cast<int>(neighbors.sources.size()), call.name));
  return status;
}

}  // namespace tutti::core::validation
