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
  void Add(const Convertor& piece, const Datatype* type = nullptr) {
    if (piece.size() == 0) return;
    pieces_.push_back(piece);
    if (type != nullptr) kept_types_.emplace_back(type);
  }

  const std::vector<Convertor>& pieces() const { return pieces_; }

 private:
  std::vector<Convertor> pieces_;
  std::vector<Ref<Datatype>> kept_types_;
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
