// The native MPI's blocking calls, for the reports of a rank that stands still.
#pragma once

#include <optional>
#include <vector>

#include "base/clock.h"
#include "coll/ml/call/collective_context.h"

namespace tutti::core {

struct NativeCall {
  // A rank of the communicator, or kAnySource; and a tag, or kAnyTag.
  struct Envelope {
    int peer;
    int tag;
  };

  const char* name;
  std::optional<Envelope> to;
  std::optional<Envelope> from;
  const CollectiveContext* context;  // Null if it has none, or one that Tutti does not serve.
  const void* site;
  Duration age;
  bool concurrent;  // Other threads of the rank have made blocking calls too.
};

class NativeCallSource {
 public:
  // The calls that the program's threads were in at the last look too.
  virtual std::vector<NativeCall> Lasting(Instant now) = 0;

 protected:
  ~NativeCallSource() = default;
};

}  // namespace tutti::core
