#include "mpi/duplications.h"

#include <algorithm>

#include "base/clock.h"
#include "comm/engine.h"

namespace tutti::core::mpi {
namespace {

// A queued idup yields its handle, and copies attributes, only when its turn comes. MPI allows the
// former, but programs are used to getting the handle at once, so a call waits this long for that.
constexpr Duration kPatienceForTurn = std::chrono::milliseconds(100);

}  // namespace

int Duplications::Order::Post(MPI_Comm& child, MPI_Request& request) const {
  const int code = info ? Next(Entry::MPI_Comm_idup_with_info, parent, *info, &child, &request)
                        : Next(Entry::MPI_Comm_idup, parent, &child, &request);
  if (code == MPI_SUCCESS) deliver(child);
  return code;
}

Duplications::Duplications(Engine& engine, Communicators& communicators)
    : engine_(engine), communicators_(communicators) {
  PMPI_Query_thread(&thread_level_);
}

int Duplications::Start(Communicator& parent, Order order, Request*& request) {
  Duplication duplication{.order = std::move(order)};
  if (!kOpenMpi || AwaitTurn(duplication.order.parent)) {
    if (const int code = Post(duplication); code != MPI_SUCCESS) return code;
  } else {
    Queue(duplication);
  }
  parent.Duplicate(duplication.communicator).Free();
  request = duplication.request = &engine_.plain_requests().NewGeneralized();
  under_way_.push_back(std::move(duplication));
  any_under_way_.store(true, std::memory_order_relaxed);
  return MPI_SUCCESS;
}

void Duplications::AwaitIfAlone(const Request& request) {
  if (thread_level_ == MPI_THREAD_MULTIPLE || under_way_.size() != 1) return;
  if (under_way_.front().request == &request) Advance(Asking::kWait);
}

void Duplications::Advance(Asking asking) {
  if (under_way_.empty() || std::exchange(advancing_, true)) return;
  for (auto it = under_way_.begin(); it != under_way_.end();) {
    it = TryToComplete(*it, asking) ? under_way_.erase(it) : std::next(it);
    asking = Asking::kTest;  // A callback of the program may have added others.
  }
  any_under_way_.store(!under_way_.empty(), std::memory_order_relaxed);
  advancing_ = false;
}

void Duplications::Finish(MPI_Comm parent) {
  while (kOpenMpi && FirstOn(parent) != nullptr) Drive();
}

void Duplications::PostAll(MPI_Comm parent) {
  while (HasQueued(parent)) Drive();
}

const Duplications::Duplication* Duplications::FirstOn(MPI_Comm parent) const {
  for (const Duplication& duplication : under_way_) {
    if (duplication.order.parent == parent) return &duplication;
  }
  return nullptr;
}

bool Duplications::HasQueued(MPI_Comm parent) const {
  return std::ranges::any_of(under_way_, [parent](const Duplication& duplication) {
    return duplication.order.parent == parent && !duplication.posted;
  });
}

bool Duplications::AwaitTurn(MPI_Comm parent) {
  if (FirstOn(parent) == nullptr) return true;
  if (HasQueued(parent)) return false;
  const Instant limit = Clock::now() + kPatienceForTurn;
  while (FirstOn(parent) != nullptr && Clock::now() < limit) Drive();
  return FirstOn(parent) == nullptr;
}

int Duplications::Post(Duplication& duplication) {
  duplication.posted = true;
  const Excursion outside(engine_.scheduler());
  return duplication.order.Post(duplication.handle, duplication.on_host);
}

void Duplications::Queue(Duplication& duplication) {
  Order& order = duplication.order;
  const Excursion outside(engine_.scheduler());
  order.deliver(MPI_COMM_NULL);
  if (order.info.value_or(MPI_INFO_NULL) == MPI_INFO_NULL) return;
  PMPI_Info_dup(*order.info, &duplication.info_copy);
  order.info = duplication.info_copy;
}

bool Duplications::TryToComplete(Duplication& duplication, Asking asking) {
  int code = MPI_SUCCESS;
  if (!duplication.posted) {
    if (FirstOn(duplication.order.parent) != &duplication) return false;
    code = Post(duplication);
  }
  {
    const Excursion outside(engine_.scheduler());
    if (code == MPI_SUCCESS && asking == Asking::kWait) {
      code = PMPI_Wait(&duplication.on_host, MPI_STATUS_IGNORE);
    } else if (code == MPI_SUCCESS) {
      int done = 0;
      code = PMPI_Test(&duplication.on_host, &done, MPI_STATUS_IGNORE);
      if (code == MPI_SUCCESS && done == 0) return false;
    }
    if (duplication.info_copy != MPI_INFO_NULL) PMPI_Info_free(&duplication.info_copy);
  }
  if (code == MPI_SUCCESS) {
    communicators_.Add(duplication.handle, std::move(duplication.communicator));
  }
  duplication.request->Fulfil(code == MPI_SUCCESS
                                  ? absl::OkStatus()
                                  : Error(Fault::kSystem, "the host's MPI_Comm_idup failed"));
  return true;
}

void Duplications::Drive() {
  Advance();
  engine_.scheduler().Test();
  const Excursion let_other_threads_in(engine_.scheduler());
}

}  // namespace tutti::core::mpi
