// Lets the pieces of a context's calls onto the host stage in one order on all ranks. So the
// earliest unfinished piece is running everywhere, and a later one may safely wait for its room.
#pragma once

#include "base/intrusive_list.h"

namespace tutti::core {

class HostStage;

// A call, until its last piece has gone through.
struct Turn : ListNode<Turn> {
  IntrusiveList<HostStage, HostStage> waiting;
};

struct Gate : ListNode<Gate> {
  // Enough to hide the latency of small calls, and few enough to poll in every pass.
  static constexpr int kMaxRunning = 16;

  IntrusiveList<Turn, Turn> line;
  int running = 0;
  int waiting = 0;
};

}  // namespace tutti::core
