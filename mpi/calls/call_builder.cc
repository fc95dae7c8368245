#include "mpi/calls/call_builder.h"

#include <string>

namespace tutti::core::mpi {
namespace {

const Datatype& Bytes() { return Datatype::Of(Element::kByte); }

}  // namespace

void CallBuilder::FillAndCheck(std::span<Datatype::Block> blocks, Side side,
                               std::span<const int> peers) {
  for (size_t i = 0; i < blocks.size(); ++i) {
    // The arguments for MPI_PROC_NULL may be anything.
    const int64_t given = !peers.empty() && peers[i] == kNobody ? 0 : side.counts[i];
    const Datatype& item = !side.typed ? TypeOf(side.type, given)
                           : given > 0 ? TypeOf(side.types[i], given)
                                       : Datatype::Of(Element::kByte);
    const size_t count = CountOf(given);
    const ptrdiff_t at = count == 0 ? 0 : side.displacements[i] * (side.typed ? 1 : item.extent());
    blocks[i] = {at, count, &item};
    if (at == 0 || side.base == MPI_IN_PLACE) CheckAddress(side.base, count, item);
  }
}

std::span<const Datatype::Block> CallBuilder::Shares(Integers counts, MPI_Datatype type,
                                                     BlockList& list) {
  const std::span blocks = NewBlocks(list, !counts.null());
  ptrdiff_t displacement = 0;
  for (size_t rank = 0; rank < blocks.size(); ++rank) {
    blocks[rank] = {displacement, CountOf(counts[rank]), &TypeOf(type, counts[rank])};
    displacement += counts[rank] * blocks[rank].type->extent();
  }
  return blocks;
}

void CallBuilder::CheckAlias(Collective collective, const void* base, size_t count) {
  if (count == 0 || base == MPI_BOTTOM || base == MPI_IN_PLACE || !error_.ok()) return;
  const Fault fault = session_.alias_check.FaultFor(collective, count);
  if (fault != Fault::kNone) Reject(fault, "input and output are one buffer; use MPI_IN_PLACE");
}

const Datatype& CallBuilder::LearnType(MPI_Datatype handle, int64_t count) {
  if (!decodes_types_ && handle != MPI_DATATYPE_NULL) return Datatype::Of(Element::kByte);
  if (!error_.ok() || (count == 0 && handle == MPI_DATATYPE_NULL)) return Bytes();
  const absl::StatusOr<const Datatype*> type = session_.datatypes.Learn(handle);
  if (type.ok()) return **type;
  Reject(Fault::kType, MessageOf(type.status()));
  return Bytes();
}

const Operation* CallBuilder::BindOperation(MPI_Op handle, MPI_Datatype type,
                                            const Datatype& decoded) {
  if (type == MPI_DATATYPE_NULL) Reject(Fault::kType, "a reduction cannot use MPI_DATATYPE_NULL");
  if (!error_.ok()) return nullptr;
  // Each MPI takes its own pairs beyond the standard's, so it gets the calls with any of those.
  const bool logic = handle == MPI_LAND || handle == MPI_LOR || handle == MPI_LXOR;
  if (const Operation* predefined = session_.operations.FindPredefined(handle);
      predefined != nullptr && !(logic && type == MPI_LOGICAL)) {
    return decoded.size() == 0 ? predefined : nullptr;
  }
  const absl::StatusOr<const Operation*> operation = session_.operations.Bind(handle, type);
  if (operation.ok()) return *operation;
  Reject(Fault::kOperation, MessageOf(operation.status()));
  return nullptr;
}

void CallBuilder::CheckSpecialAddress(const void* base, size_t count, const Datatype& type) {
  if (count * type.size() == 0) return;
  if (base == MPI_IN_PLACE) {
    Reject(Fault::kBuffer, "MPI_IN_PLACE is not allowed for this buffer on this rank");
  } else if (type.true_lower_bound() == 0) {
    Reject(Fault::kBuffer, "a buffer is null, and its datatype holds no absolute addresses");
  }
}

void CallBuilder::RejectCount(int64_t count) {
  Reject(Fault::kCount, "a count is " + std::to_string(count) + "; it must be 0 or more");
}

void CallBuilder::Reject(Fault fault, std::string_view reason) {
  error_.Update(Error(fault, std::string(name_).append(": ").append(reason)));
}

}  // namespace tutti::core::mpi
