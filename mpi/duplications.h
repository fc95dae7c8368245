// MPI_Comm_idup. The host's own makes the handle, with its attributes, topology, info and error
// handler. The engine makes the context.
//
// Open MPI runs an idup as several collectives on the parent, started from its progress callback.
// With two under way, ranks order those differently and hang. So there it gets one at a time for
// each parent, and the others queue here.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>

#include "mpi/communicators.h"
#include "request/plain_requests.h"

namespace tutti::core::mpi {

class Duplications {
 public:
  struct Order {
    // Starts the host's idup, outside a Visit.
    int Post(MPI_Comm& child, MPI_Request& request) const;

    MPI_Comm parent;
    std::optional<MPI_Info> info;
    std::function<void(MPI_Comm)> deliver;  // Stores the handle where the program expects it.
  };

  Duplications(Engine& engine, Communicators& communicators);

  // May be asked outside a Visit.
  bool any_under_way() const { return any_under_way_.load(std::memory_order_relaxed); }

  // Returns the host's code, and on success sets `request`.
  int Start(Communicator& parent, Order order, Request*& request);

  // Only these two complete the requests, and they call the host.
  void Advance() { Advance(Asking::kTest); }
  // Blocks in the host if `request` is the only duplication and no other thread can add one.
  void AwaitIfAlone(const Request& request);

  // Before another constructor on `parent`, which Open MPI would mix up with them too.
  void Finish(MPI_Comm parent);
  // Before `parent` is freed.
  void PostAll(MPI_Comm parent);

 private:
  enum class Asking : bool { kTest, kWait };

  struct Duplication {
    Order order;
    MPI_Info info_copy = MPI_INFO_NULL;  // The program may free its own while this one queues.
    bool posted = false;
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Request on_host = MPI_REQUEST_NULL;
    std::unique_ptr<Communicator> communicator;
    GeneralizedRequest* request = nullptr;
  };

  const Duplication* FirstOn(MPI_Comm parent) const;
  bool HasQueued(MPI_Comm parent) const;
  bool AwaitTurn(MPI_Comm parent);
  int Post(Duplication& duplication);
  void Queue(Duplication& duplication);
  void Advance(Asking asking);
  bool TryToComplete(Duplication& duplication, Asking asking);
  void Drive();

  std::list<Duplication> under_way_;
  std::atomic<bool> any_under_way_ = false;
  bool advancing_ = false;
  int thread_level_ = MPI_THREAD_MULTIPLE;
  Engine& engine_;
  Communicators& communicators_;
};

}  // namespace tutti::core::mpi
