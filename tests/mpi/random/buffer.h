// One side of a call: blocks of elements, with gaps and margins that nobody may write.
#pragma once

#include <functional>

#include "tests/mpi/random/layout.h"

namespace tutti::test {

// How the call describes its blocks: as in MPI_Alltoall, MPI_Alltoallv or MPI_Alltoallw.
enum class Spacing : uint8_t { kEqual, kV, kW };

// The bits of the element with that index.
using Values = std::function<uint64_t(int)>;

class Buffer {
 public:
  // `sizes` are in elements. Without a `layout`, the buffer draws its own.
  Buffer(Element element, const Ints& sizes, Spacing spacing, Random& random,
         std::shared_ptr<Layout> layout = nullptr);
  // Spoils the memory, for a peer that still reads it.
  ~Buffer();

  void Clear(uint64_t key);
  void Write(int block, const Values& values);
  // The call is to leave these values in the first `count` elements, and anything in the others.
  void Expect(int block, int count, const Values& values);
  // Empty if every byte is as expected.
  std::string Difference() const;

  void FreeTypes();
  std::string TypeName() const { return blocks_[0].layout->name(); }

  // The call's arguments.
  void* data() { return bytes_.data() + origin_; }
  int count() const { return counts_[0]; }
  MPI_Datatype type() const { return types_[0]; }
  const int* counts() const { return counts_.data(); }
  const int* displacements() const { return displacements_.data(); }
  const MPI_Aint* wide_displacements() const { return wide_displacements_.data(); }
  const MPI_Datatype* types() const { return types_.data(); }

 private:
  struct Block {
    std::shared_ptr<Layout> layout;
    int size;
    MPI_Aint start = 0;
  };

  std::string Locate(MPI_Aint byte) const;

  std::vector<Block> blocks_;
  Ints counts_;
  Ints displacements_;
  std::vector<MPI_Aint> wide_displacements_;
  std::vector<MPI_Datatype> types_;
  MPI_Aint origin_ = 0;
  std::vector<uint8_t> bytes_;
  std::vector<uint8_t> expected_;
};

}  // namespace tutti::test
