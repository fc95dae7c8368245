// The C API's sessions, rosters and communicators.
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "api/c/boundary.h"

struct tutti_session {
  explicit tutti_session(auto&&... arguments) : session(arguments...) {}

  tutti::Session session;
  tutti_comm world = {std::move(session.world()), true};
};

struct tutti_roster {
  tutti::Roster roster;
};

namespace tutti::detail {
namespace {

static_assert(TUTTI_NO_COLOR == kNoColor);

Bootstrap BootstrapOf(const tutti_bootstrap& given) {
  Bootstrap bootstrap = {.rank = given.rank, .size = given.size};
  if (given.name != nullptr) bootstrap.name = given.name;
  if (given.allgather == nullptr) return bootstrap;
  bootstrap.allgather = [&given](auto mine, auto all, auto sizes) {
    const int code = given.allgather(given.context, mine.data(), all.data(), sizes.data());
    if (code != 0) throw std::runtime_error("it returned " + std::to_string(code));
  };
  return bootstrap;
}

Threads ThreadsOf(tutti_threads threads) {
  return threads == TUTTI_CONCURRENT ? Threads::kConcurrent : Threads::kOneAtATime;
}

std::vector<int> ListOf(tutti_ints ints, std::string_view name) {
  if (ints.count != 0) Required(ints.values, name);
  return {ints.values, ints.values + ints.count};
}

}  // namespace
}  // namespace tutti::detail

using tutti::detail::BootstrapOf;
using tutti::detail::Cleared;
using tutti::detail::CommunicatorOf;
using tutti::detail::Guarded;
using tutti::detail::HandleOf;
using tutti::detail::ListOf;
using tutti::detail::Required;
using tutti::detail::ThreadsOf;

tutti_error tutti_session_create(const tutti_bootstrap* bootstrap, tutti_threads threads,
                                 tutti_session** session) {
  return Guarded([&] {
    tutti_session*& result = Cleared(session, "session");
    const tutti::Threads mode = ThreadsOf(threads);
    result = bootstrap == nullptr ? new tutti_session(mode)
                                  : new tutti_session(BootstrapOf(*bootstrap), mode);
  });
}

tutti_error tutti_session_abort(tutti_session* session, const char* message) {
  return Guarded(
      [&] { Required(session, "session").session.Abort(&Required(message, "message")); });
}

void tutti_session_free(tutti_session* session) { delete session; }

tutti_error tutti_roster_create(tutti_roster** roster) {
  return Guarded([&] {
    tutti_roster*& result = Cleared(roster, "roster");
    result = new tutti_roster;
  });
}

const char* tutti_roster_handle(const tutti_roster* roster) {
  return roster != nullptr ? roster->roster.handle().c_str() : nullptr;
}

const char* tutti_roster_member(const tutti_roster* roster, int rank) {
  if (roster == nullptr || rank < 0 || rank >= std::ssize(roster->roster.members())) return nullptr;
  return roster->roster.members()[rank].c_str();
}

tutti_error tutti_roster_enlist(tutti_roster* roster, tutti_comm* comm) {
  return Guarded([&] { Required(roster, "roster").roster.Enlist(CommunicatorOf(comm)); });
}

tutti_error tutti_roster_set(tutti_roster* roster, const char* const* members, size_t count) {
  return Guarded([&] {
    std::vector<std::string> handles;
    for (const char* handle : std::span(&Required(members, "members"), count)) {
      handles.emplace_back(&Required(handle, "a member"));
    }
    Required(roster, "roster").roster.Set(std::move(handles));
  });
}

void tutti_roster_free(tutti_roster* roster) { delete roster; }

tutti_error tutti_session_create_among(tutti_roster* roster, long timeout_milliseconds,
                                       tutti_threads threads, tutti_session** session) {
  return Guarded([&] {
    tutti_session*& result = Cleared(session, "session");
    result = new tutti_session(Required(roster, "roster").roster,
                               std::chrono::milliseconds(timeout_milliseconds), ThreadsOf(threads));
  });
}

tutti_comm* tutti_world(tutti_session* session) {
  return session != nullptr ? &session->world : nullptr;
}

int tutti_comm_rank(const tutti_comm* comm) {
  return comm != nullptr ? comm->communicator.rank() : -1;
}

int tutti_comm_size(const tutti_comm* comm) {
  return comm != nullptr ? comm->communicator.size() : -1;
}

tutti_error tutti_comm_set_name(tutti_comm* comm, const char* name) {
  return Guarded([&] { CommunicatorOf(comm).SetName(&Required(name, "name")); });
}

tutti_error tutti_comm_duplicate(tutti_comm* comm, tutti_comm** copy, tutti_request** request) {
  return Guarded([&] {
    tutti_comm*& result = Cleared(copy, "copy");
    if (request != nullptr) *request = nullptr;
    auto [duplicate, ready] = CommunicatorOf(comm).StartDuplicate();
    if (request == nullptr) ready.Wait();
    result = new tutti_comm{std::move(duplicate)};
    if (request != nullptr) *request = HandleOf(std::move(ready));
  });
}

tutti_error tutti_comm_split(tutti_comm* comm, int color, int key, tutti_comm** part) {
  return Guarded([&] {
    tutti_comm*& result = Cleared(part, "part");
    tutti::Communicator mine = CommunicatorOf(comm).Split(color, key);
    if (mine) result = new tutti_comm{std::move(mine)};
  });
}

void tutti_comm_free(tutti_comm* comm) {
  if (comm != nullptr && !comm->is_world) delete comm;
}

tutti_error tutti_comm_with_neighbors(tutti_comm* comm, tutti_ints sources, tutti_ints destinations,
                                      tutti_comm** graph) {
  return Guarded([&] {
    tutti_comm*& result = Cleared(graph, "graph");
    result = new tutti_comm{CommunicatorOf(comm).WithNeighbors(
        ListOf(sources, "sources"), ListOf(destinations, "destinations"))};
  });
}

tutti_error tutti_comm_on_grid(tutti_comm* comm, tutti_ints shape, const bool* periodic,
                               tutti_comm** grid) {
  return Guarded([&] {
    tutti_comm*& result = Cleared(grid, "grid");
    std::vector<tutti::Axis> axes;
    for (const int size : ListOf(shape, "shape")) {
      axes.push_back({size, periodic != nullptr && periodic[axes.size()]});
    }
    result = new tutti_comm{CommunicatorOf(comm).OnGrid(axes)};
  });
}

tutti_topology tutti_comm_topology(const tutti_comm* comm) {
  if (comm == nullptr) return {};
  const auto ints = [](std::span<const int> list) { return tutti_ints{list.data(), list.size()}; };
  const tutti::Communicator& given = comm->communicator;
  return {ints(given.sources()), ints(given.destinations()), ints(given.shape()),
          ints(given.coordinates())};
}
