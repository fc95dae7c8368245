// A call of an MPI collective, as the program made it.
#pragma once

#include <cstdint>

#include "coll/ml/call/call.h"
#include "mpi/native.h"

namespace tutti::core::mpi {

// An array of counts or displacements, from an ordinary call or a large-count one.
class Integers {
 public:
  Integers() = default;
  Integers(const int* values) : narrow_(values) {}    // NOLINT(google-explicit-constructor)
  Integers(const int64_t* values) : wide_(values) {}  // NOLINT(google-explicit-constructor)

  bool operator==(const Integers&) const = default;
  bool null() const { return narrow_ == nullptr && wide_ == nullptr; }
  int64_t operator[](size_t index) const {
    return narrow_ != nullptr ? narrow_[index] : wide_[index];
  }

 private:
  const int* narrow_ = nullptr;
  const int64_t* wide_ = nullptr;
};

// The arguments about one buffer, in each of the ways that MPI's functions take them.
struct Side {
  explicit Side(const void* buffer = nullptr) : base(buffer) {}
  Side(const void* buffer, MPI_Count items, MPI_Datatype of)
      : base(buffer), count(items), type(of) {}
  Side(const void* buffer, Integers shares, MPI_Datatype of) : Side(buffer, shares, {}, of) {}
  Side(const void* buffer, Integers items, Integers at, MPI_Datatype of)
      : base(buffer), counts(items), displacements(at), type(of) {}
  Side(const void* buffer, Integers items, Integers at, const MPI_Datatype* of)
      : base(buffer), counts(items), displacements(at), types(of), typed(true) {}

  const void* base;
  MPI_Count count = 0;
  Integers counts;
  Integers displacements;  // In items; but in bytes if `typed`.
  MPI_Datatype type{};
  const MPI_Datatype* types = nullptr;
  bool typed = false;
};

struct Invocation {
  Entry entry;
  Collective collective;
  CallForm form;
  Side input;
  Side output;  // A reduction has its count and type here.
  MPI_Op operation;
  int root;
  MPI_Comm comm;
  MPI_Request* request;  // Null in a blocking call.
  const void* site;
};

}  // namespace tutti::core::mpi
