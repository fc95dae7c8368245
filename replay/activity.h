#pragma once

#include <cstdint>
#include <vector>

#include "base/ref.h"
#include "datatype/convertor.h"
#include "replay/events.h"

namespace tutti::core::replay {

// The memory that an operation fills, in order.
class ReceiveArea {
 public:
  struct Region {
    Convertor memory;
    Ref<Datatype> kept_type;
  };

  void Add(const Convertor& memory, const Datatype* type = nullptr) {
    if (memory.size() != 0) regions_.push_back({memory, Ref<Datatype>(type)});
  }

  const std::vector<Region>& pieces() const { return regions_; }

 private:
  std::vector<Region> regions_;
};

// An operation whose outcome is logged: a receive, a probe, a collective or a query.
struct Activity {
  CallEvent call;
  ReceiveArea receive_area;  // May stay empty unless the journal has payloads.

  // The journal sets these for each run.
  Tick clock = 0;
  bool cancelling = false;  // A cancel has been tried.
  bool withdrawn = false;   // The log says that a cancel won, so the receive is not posted at all.
};

}  // namespace tutti::core::replay
