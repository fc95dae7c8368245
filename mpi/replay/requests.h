// The requests of receives and collectives, while the run is recorded or replayed.
//
// What runs for one may differ from what the program asked for: a receive from the logged source,
// or nothing at all. So the program holds a handle that never runs, and the test and wait calls
// put the running one in its place.
#pragma once

#include <functional>

#include "base/object_pool.h"
#include "mpi/handles/handle_map.h"
#include "mpi/native.h"
#include "replay/activity.h"

namespace tutti::core::mpi {

struct TrackedRequest {
  TrackedRequest();
  TrackedRequest(const TrackedRequest&) = delete;
  TrackedRequest& operator=(const TrackedRequest&) = delete;
  ~TrackedRequest();

  MPI_Request handle = MPI_REQUEST_NULL;
  MPI_Request running = MPI_REQUEST_NULL;  // Null while it is not active.
  replay::Activity activity;

  // Only if it is persistent. `improvise` starts a run where `plan` will not do.
  MPI_Request plan = MPI_REQUEST_NULL;
  std::function<int(int source, MPI_Request* running)> improvise;
};

class TrackedRequests {
 public:
  // Makes a handle for the run that the journal has begun for `activity`.
  MPI_Request Issue(replay::Activity activity, MPI_Request running);
  MPI_Request IssuePersistent(replay::Activity activity, MPI_Request plan,
                              std::function<int(int, MPI_Request*)> improvise);

  TrackedRequest* Find(MPI_Request handle) { return by_handle_.Find(handle); }

  // After a run has been concluded.
  void EndRun(TrackedRequest& request, MPI_Request& handle);
  int Free(TrackedRequest& request, MPI_Request& handle);

 private:
  TrackedRequest& Take(replay::Activity activity);
  void Return(TrackedRequest& request, MPI_Request& handle);

  ObjectPool<TrackedRequest> pool_;
  HandleMap<MPI_Request, TrackedRequest> by_handle_;
};

// A request that is complete from the start.
int PostNothing(MPI_Request* request);

}  // namespace tutti::core::mpi
