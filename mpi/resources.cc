// The entry points that allocate memory, and that free what a collective may still be using.

#include <mutex>
#include <set>

#include "comm/engine.h"
#include "mpi/heap_blocks.h"
#include "mpi/session.h"

namespace tutti::core::mpi {
namespace {

// Never released: a program may use its blocks after MPI_Finalize.
HeapBlocks* heap = nullptr;

// What the host took from malloc for MPI_Alloc_mem can lie in the heap too, and is the host's to
// free.
struct HostBlocks {
  std::mutex mutex;
  std::set<void*> blocks;
};
HostBlocks* host_blocks = nullptr;

// Hints ask for the host's own kinds of memory.
int AllocMem(MPI_Aint bytes, MPI_Info hints, void** result) {
  if (bytes >= MPI_Aint{kSmallestSharedBlock} && hints == MPI_INFO_NULL && result != nullptr) {
    *result = heap->Allocate(bytes, kCacheLine);
    if (*result != nullptr) return MPI_SUCCESS;
  }
  const int code = Next(Entry::MPI_Alloc_mem, bytes, hints, result);
  if (code == MPI_SUCCESS && bytes > 0 && heap->Owns(*result)) {
    const std::lock_guard lock(host_blocks->mutex);
    host_blocks->blocks.insert(*result);
  }
  return code;
}

bool ForgetHostBlock(void* block) {
  const std::lock_guard lock(host_blocks->mutex);
  return host_blocks->blocks.erase(block) != 0;
}

int FreeMem(void* block) {
  if (!heap->Owns(block) || ForgetHostBlock(block)) return Next(Entry::MPI_Free_mem, block);
  if (heap->Free(block)) return MPI_SUCCESS;
  return Raise(
      MPI_COMM_WORLD,
      Error(Fault::kBuffer, "MPI_Free_mem: no block starts at this address; was it freed before?"));
}

template <class Handle>
int FreeUnlessInUse(Entry entry, Handle* handle, Handle null,
                    bool (Operations::*postpone)(Handle)) {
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
  return FreeUnlessInUse(Entry::MPI_Type_free, type, MPI_DATATYPE_NULL,
                         &Operations::PostponeFreeOfType);
}

int FreeOperation(MPI_Op* operation) {
  return FreeUnlessInUse(Entry::MPI_Op_free, operation, MPI_OP_NULL,
                         &Operations::PostponeFreeOfOperation);
}

}  // namespace

void ServeResources() {
  Serve(Entry::MPI_Type_free, FreeType);
  Serve(Entry::MPI_Op_free, FreeOperation);
  if (session->engine.shared_heap() == nullptr) return;
  heap = new HeapBlocks(session->engine.shared_heap());
  host_blocks = new HostBlocks;
  if (session->engine.settings().shared_heap) heap->ServeMalloc();
  Serve(Entry::MPI_Alloc_mem, AllocMem);
  Serve(Entry::MPI_Free_mem, FreeMem);
}

}  // namespace tutti::core::mpi
