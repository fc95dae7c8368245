// Tutti: nonblocking collectives for C++ programs, with no MPI. Include this header alone.
//
//   tutti::Session session;
//   tutti::Request sum = session.world().Start(tutti::Allreduce(mine, total, tutti::kSum));
//   Compute();
//   sum.Wait();
//
// Every failure is a tutti::Error.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "tutti/calls.h"
#include "tutti/data.h"
#include "tutti/error.h"
#include "tutti/operation.h"

namespace tutti {
namespace detail {

struct CommunicatorState;
struct PromiseState;
struct RequestState;
struct RosterState;
class Runtime;

TUTTI_API void Release(CommunicatorState* state) noexcept;
TUTTI_API void Release(PromiseState* state) noexcept;
TUTTI_API void Release(RequestState* state) noexcept;
TUTTI_API void Release(RosterState* state) noexcept;

struct Releaser {
  void operator()(auto* state) const noexcept { Release(state); }
};

template <class State>
using Handle = std::unique_ptr<State, Releaser>;

TUTTI_API void* Allocate(void* heap, size_t count, size_t item_bytes, size_t alignment);
TUTTI_API void Free(void* heap, void* block, size_t alignment) noexcept;

}  // namespace detail

// What a receive got or a probe saw. Other calls have only `cancelled`.
struct Receipt {
  int source = kAnySource;
  int tag = kAnyTag;
  size_t bytes = 0;
  bool cancelled = false;
};

// An operation, which is active from its start until a test or wait call reports it complete. Its
// buffers are Tutti's for that time. Destroying an active request cancels a receive and waits for
// the operation, so declare it after its buffers.
class [[nodiscard]] TUTTI_API Request {
 public:
  using Callback = std::function<void(const Receipt& receipt, const Error* failure)>;

  Request() = default;  // Never active.

  bool active() const;
  Receipt receipt() const;  // Of the last run that was reported complete.

  // Both throw if the operation failed, and return at once if it is not active.
  bool Test();
  Receipt Wait();

  // Runs a planned call, which must not be active, on what its buffers hold now.
  void Start();

  // Withdraws a receive that has not matched. Test or wait as usual; the receipt tells who won.
  void Cancel();

  // If this run is not complete so long from now, the job fails, with an error that names the rank
  // to blame. It also fails once that rank is found to have left.
  void SetTimeout(std::chrono::milliseconds timeout);

  // Calls `callback` once, when this run ends, from some blocking, test or wait call of the
  // program: at the latest from the one that reports the request. It must not throw; nor test, wait
  // for or destroy that call's requests; nor start a collective, whose order would be left to
  // chance.
  void OnCompletion(Callback callback);

 private:
  friend detail::Access;

  detail::Handle<detail::RequestState> state_;
};

// These pass over requests that are not active. One that finds a failed request reports that one
// alone, by throwing; the others stay active.
TUTTI_API bool TestAll(std::span<Request> requests);
TUTTI_API void WaitAll(std::span<Request> requests);
// The index of a request that has completed. WaitAny gives nothing only if none is active.
TUTTI_API std::optional<size_t> TestAny(std::span<Request> requests);
TUTTI_API std::optional<size_t> WaitAny(std::span<Request> requests);
// The front of `indices`, which has room for all the requests, filled with the completed ones.
TUTTI_API std::span<size_t> TestSome(std::span<Request> requests, std::span<size_t> indices);
TUTTI_API std::span<size_t> WaitSome(std::span<Request> requests, std::span<size_t> indices);

// Ends a generalized request: work outside Tutti that is tested and awaited like any other.
// Destroying a promise that is still open fails the request.
class TUTTI_API Promise {
 public:
  void Fulfil();
  void Fail(std::string_view message);

 private:
  friend detail::Access;

  detail::Handle<detail::PromiseState> state_;
};

inline constexpr int kNoColor = -1;

// One dimension of a grid of ranks.
struct Axis {
  int size = 0;  // 0 leaves the choice to Tutti, which makes such axes as even as it can.
  bool periodic = false;
};

// A group of ranks, whose calls match no other communicator's. All its ranks run, start and plan
// its collectives, duplicates and splits in the same order. Operations may outlive it.
class TUTTI_API Communicator {
 public:
  Communicator() = default;  // Empty, like one that was moved from.
  explicit operator bool() const { return state_ != nullptr; }

  int rank() const;
  int size() const;
  void SetName(std::string_view name);  // For hang reports and timelines.

  Receipt Run(Call&& call);    // Blocking.
  Request Start(Call&& call);  // Nonblocking: it never waits for a peer.
  Request Plan(Call&& call);   // Persistent: see Request::Start. Plans may start in any order.

  // The message that such a Receive would get: now, or as soon as there is one.
  std::optional<Receipt> TryProbe(int source, int tag);
  Receipt Probe(int source, int tag);

  Communicator Duplicate();
  // Use the duplicate once the request has completed.
  std::pair<Communicator, Request> StartDuplicate();
  // The ranks of the same color, ordered by key and then by rank. Empty for kNoColor.
  Communicator Split(int color, int key = 0);

  // Both are collective, and give the same ranks with neighbours, which duplicates inherit.
  // A list may hold a rank several times, this rank itself, and kNobody. A rank's k-th block for a
  // peer arrives as that peer's k-th block from the rank.
  Communicator WithNeighbors(std::vector<int> sources, std::vector<int> destinations);
  // Ranks lie in row-major order. Both lists are, for each axis, the rank before and the rank
  // after, or kNobody beyond an edge. What is sent towards one side arrives from the other.
  Communicator OnGrid(const std::vector<Axis>& axes);

  // These are empty where they do not apply, and last as long as the communicator.
  std::span<const int> sources() const;
  std::span<const int> destinations() const;
  std::span<const int> shape() const;  // The size of each axis.
  std::span<const int> coordinates() const;

 private:
  friend detail::Access;

  detail::Handle<detail::CommunicatorState> state_;
};

enum class Threads : uint8_t {
  kOneAtATime,
  kConcurrent,  // Any threads may call at once, each with its own requests.
};

// Your own way for the ranks of a session to find each other.
struct Bootstrap {
  int rank = 0;
  int size = 1;
  // Fills `all` with every rank's `mine`, end to end in the order of the ranks. `sizes` has their
  // lengths, of which some may be 0. Only the session's constructor calls it, and fails if it
  // throws.
  std::function<void(std::span<const std::byte> mine, std::span<std::byte> all,
                     std::span<const size_t> sizes)>
      allgather;
  // Of the subfolder for timelines and logs. Sessions with different processes for their rank 0
  // need different names.
  std::string name = "session";
};

// A list of processes that can find each other with no session and no launcher, and so make a new
// session after one has failed. Each listens on a TCP port for as long as it has its roster.
class TUTTI_API Roster {
 public:
  Roster();  // Of this process alone.

  const std::string& handle() const;  // This process's: a word of text, which never changes.
  std::span<const std::string> members() const;  // Their handles, in the order of their ranks.

  // Collective. The communicator's ranks become the members.
  void Enlist(Communicator& communicator);
  // Admits or drops members. All of them must give the same list, which has their own handle.
  void Set(std::vector<std::string> members);

 private:
  friend detail::Access;

  detail::Handle<detail::RosterState> state_;
};

// The value that a setting such as "TUTTI_CHECK" has for this process, as `tutti config` prints it.
TUTTI_API std::string Setting(std::string_view name);

// This process's part in a job, which all its ranks begin and end together. Communicators and
// requests that outlive the session put off its end. If an exception ends it, the other ranks'
// operations fail rather than wait for this one.
class TUTTI_API Session {
 public:
  // The launcher's job, which a process can join once. With no launcher, the job is this one rank.
  explicit Session(Threads threads = Threads::kOneAtATime);
  // A process may have any number of these. They share nothing.
  explicit Session(const Bootstrap& bootstrap, Threads threads = Threads::kOneAtATime);
  // For a part of a larger job, with each rank's number in that job. TUTTI_NODE_MAP may then
  // describe the job.
  Session(const Bootstrap& bootstrap, Threads threads, std::span<const int> job_ranks);
  // The roster's members, of which it drops those whose process has ended. Fails with kPeerFailed
  // if another has not come when the timeout has passed.
  Session(Roster& roster, std::chrono::milliseconds timeout,
          Threads threads = Threads::kOneAtATime);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  Communicator& world() { return world_; }

  std::pair<Request, Promise> StartGeneralized();

  // Fails the pending and later operations of all ranks, with kPeerFailed and this message.
  void Abort(std::string_view message);

 private:
  template <class>
  friend class Allocator;

  explicit Session(detail::Runtime& runtime);

  std::shared_ptr<void> heap() const;

  detail::Runtime* runtime_;
  Communicator world_;
};

// Gives memory that the host's other ranks can reach directly, so that large collectives stage
// nothing; and ordinary memory where that cannot be had. Both may outlive the session.
template <class T>
class Allocator {
 public:
  using value_type = T;
  using propagate_on_container_move_assignment = std::true_type;
  using propagate_on_container_swap = std::true_type;

  Allocator(const Session& session) : heap_(session.heap()) {}
  Allocator(const Allocator&) = default;
  template <class Other>
  Allocator(const Allocator<Other>& other) : heap_(other.heap_) {}
  Allocator& operator=(const Allocator&) = default;

  T* allocate(size_t count) {
    return static_cast<T*>(detail::Allocate(heap_.get(), count, sizeof(T), alignof(T)));
  }
  void deallocate(T* block, size_t) noexcept { detail::Free(heap_.get(), block, alignof(T)); }

  bool operator==(const Allocator&) const = default;

 private:
  template <class>
  friend class Allocator;

  std::shared_ptr<void> heap_;
};

}  // namespace tutti
