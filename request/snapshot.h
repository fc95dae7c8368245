// What one rank is waiting for, as plain data. Ranks in it are ranks of the world.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/clock.h"
#include "request/request.h"

namespace tutti::core {

struct Snapshot {
  // Keeps its first few entries, and counts the rest.
  template <class Entry>
  struct List {
    std::vector<Entry> shown;
    size_t total = 0;
  };

  struct Fragment {
    uint64_t index = 0;
    std::string level;
    uint32_t step = 0;      // The transfers that it has started.
    std::string senders;    // Whose messages it awaits, such as "ranks 2-3".
    std::string receivers;  // Who has yet to take its own.
  };

  struct Operation {
    RequestKind kind = RequestKind::kNull;
    RequestState state = RequestState::kInvalid;
    bool persistent = false;
    std::string title;  // The call, its number and its communicator.
    std::string arguments;
    std::string site;  // " at main (app+0x11a9)", or empty.
    Duration age{};
    std::vector<Fragment> fragments;
  };

  struct BlockingCall {
    std::string title;
    Duration age{};
  };

  struct UnexpectedMessage {
    int sender = 0;
    size_t bytes = 0;
    std::string purpose;
  };

  struct Communicator {
    std::string name;
    int size = 0;
    std::string last_call;  // Empty before the first.
  };

  int rank = 0;
  int ranks = 0;
  std::string host;
  std::string failure;                       // Of the job, if it has failed.
  std::vector<BlockingCall> blocking_calls;  // Of the native MPI.
  List<Operation> operations;
  List<UnexpectedMessage> unexpected;
  List<Communicator> communicators;
};

// Several lines, for people.
std::string Describe(const Snapshot& snapshot);

// "0.4 s", "300 s".
std::string FormatSeconds(Duration time);

}  // namespace tutti::core
