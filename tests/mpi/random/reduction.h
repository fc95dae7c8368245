// Operations whose results are exact, so that any order of evaluation gives the same bits.
#pragma once

#include "tests/mpi/random/layout.h"

namespace tutti::test {

struct Operation {
  const char* name;
  Element element;
  MPI_Op predefined;  // MPI_OP_NULL for a user's operation.
  uint64_t (*operand)(uint64_t noise);
  uint64_t (*combine)(uint64_t left, uint64_t right);
  MPI_User_function* function = nullptr;
  bool commutes = true;
};

const Operation& DrawOperation(Random& random);

// An operation's handle and the type that it works on, which all ranks draw alike.
class Reduction {
 public:
  Reduction(const Operation& operation, std::shared_ptr<Layout> layout);
  Reduction(const Reduction&) = delete;
  Reduction& operator=(const Reduction&) = delete;
  ~Reduction();

  void FreeOp();

  MPI_Op op() const { return op_; }
  const std::shared_ptr<Layout>& layout() const { return layout_; }

 private:
  MPI_Op op_;
  bool created_;
  std::shared_ptr<Layout> layout_;
  MPI_Datatype type_;
};

}  // namespace tutti::test
