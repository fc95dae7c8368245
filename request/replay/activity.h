#pragma once

#include <cstdint>
#include <vector>

#include "base/ref.h"
#include "datatype/convertor.h"
#include "request/replay/events.h"

namespace tutti::core::replay {

// The memory that an operation fills, in order.
class Landing {
 public:
  struct Piece {
    Convertor memory;
    Ref<Datatype> kept_type;
  };

  void Add(const Convertor& memory, const Datatype* type = nullptr) {
    if (memory.size() != 0) pieces_.push_back({memory, Ref<Datatype>(type)});
  }

  const std::vector<Piece>& pieces() const { return pieces_; }

 private:
  std::vector<Piece> pieces_;
};

// An operation whose outcome is logged: a receive, a probe, a collective or a query.
struct Activity {
  Step step;
  Landing landing;  // May stay empty unless the journal has payloads.

  // The journal sets these for each run.
  Tick clock = 0;
  bool cancelling = false;  // A cancel has been tried.
  bool withdrawn = false;   // The log says that a cancel won, so the receive is not posted at all.
};

}  // namespace tutti::core::replay
