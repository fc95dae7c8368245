// A random datatype, with the place of each of its elements worked out apart from any MPI.
#pragma once

#include <mpi.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/mpi/random/random.h"

namespace tutti::test {

struct Element {
  const char* name;
  MPI_Datatype type;
  int bytes;
};

class Layout {
 public:
  // The predefined type.
  explicit Layout(Element element);
  // A type that holds this many elements, nested at most `depth` deep.
  Layout(Element element, int elements, Random& random, int depth = 3);
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  ~Layout() { FreeType(); }

  // The rest of this object stays valid.
  void FreeType();

  const std::string& name() const { return name_; }
  MPI_Datatype type() const { return type_; }
  int element_bytes() const { return element_bytes_; }
  int elements() const { return static_cast<int>(offsets_.size()); }
  MPI_Aint lower_bound() const { return lower_bound_; }
  MPI_Aint extent() const { return extent_; }

  // Calls visit(index, offset in bytes) for the first `count` elements of an array of this type.
  template <class Visit>
  void ForEach(int count, Visit visit) const {
    MPI_Aint start = 0;
    for (int index = 0; index < count; start += extent_) {
      for (size_t i = 0; i < offsets_.size() && index < count; ++i) {
        visit(index++, start + offsets_[i]);
      }
    }
  }

 private:
  std::vector<MPI_Aint> Repeat(const Layout& inner, int copies, Random& random);

  std::string name_;
  MPI_Datatype type_;
  bool derived_ = false;
  int element_bytes_;
  std::vector<MPI_Aint> offsets_;
  MPI_Aint lower_bound_ = 0;
  MPI_Aint extent_;
};

// A type whose number of elements divides `count`.
std::shared_ptr<Layout> DrawLayout(Element element, int count, Random& random);

}  // namespace tutti::test
