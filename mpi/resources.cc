// The entry points that allocate memory, and that free what a collective may still be using.

#include "comm/engine.h"
#include "mpi/heap_blocks.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// Never released: a program may use its blocks after MPI_Finalize.
HeapBlocks* heap = nullptr;

// Hints ask for the host's own kinds of memory.
int AllocMem(MPI_Aint bytes, MPI_Info hints, void** result) {
  if (bytes >= MPI_Aint{kSmallestSharedBlock} && hints == MPI_INFO_NULL && result != nullptr) {
    *result = heap->Allocate(bytes, kCacheLine);
    if (*result != nullptr) return MPI_SUCCESS;
  }
  return Next(Entry::MPI_Alloc_mem, bytes, hints, result);
}

int FreeMem(void* block) {
  if (!heap->Owns(block)) return Next(Entry::MPI_Free_mem, block);
  heap->Free(block);
  return MPI_SUCCESS;
}

template <class Handle>
int Free(Entry entry, Handle* handle, Handle null, bool (Operations::*postpone)(Handle)) {
  if (handle != nullptr) {
    const Visit visit(session->scheduler);
    if ((session->operations.*postpone)(*handle)) {
      *handle = null;
      return MPI_SUCCESS;
    }
  }
  return Next(entry, handle);
}

int FreeType(MPI_Datatype* type) {
  return Free(Entry::MPI_Type_free, type, MPI_DATATYPE_NULL, &Operations::PostponeFreeOfType);
}

int FreeOperation(MPI_Op* operation) {
  return Free(Entry::MPI_Op_free, operation, MPI_OP_NULL, &Operations::PostponeFreeOfOperation);
}

}  // namespace

void ServeResources() {
  Serve(Entry::MPI_Type_free, FreeType);
  Serve(Entry::MPI_Op_free, FreeOperation);
  if (session->engine.shared_heap() == nullptr) return;
  heap = new HeapBlocks(session->engine.shared_heap());
  if (session->engine.settings().shared_heap) heap->ServeMalloc();
  Serve(Entry::MPI_Alloc_mem, AllocMem);
  Serve(Entry::MPI_Free_mem, FreeMem);
}

}  // namespace tutti::core::mpi
