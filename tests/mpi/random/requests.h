// The requests that a rank has under way. It completes them in an order of its own.
#pragma once

#include <mpi.h>

#include <functional>
#include <memory>
#include <string>

#include "tests/mpi/random/random.h"

namespace tutti::test {

// What one call has started.
struct Pending {
  std::string name;
  std::vector<MPI_Request> handles;
  bool persistent = false;
  std::function<void()> on_completion;
  int unfinished = 0;
};

class Requests {
 public:
  explicit Requests(uint64_t key) : random_(key) {}

  void Add(const std::shared_ptr<Pending>& pending);
  // Makes one test or wait call on some of the requests.
  void Advance() { Complete(nullptr); }
  void Finish(const Pending& pending);
  void FinishAllBut(size_t count);

 private:
  struct Entry {
    std::shared_ptr<Pending> pending;
    size_t index;
  };

  void Complete(const Pending* wanted);

  Random random_;
  std::vector<Entry> active_;
};

}  // namespace tutti::test
