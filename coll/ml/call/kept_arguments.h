// What a request must own so that its caller may free types, operation and arrays under it.
#pragma once

#include <vector>

#include "coll/ml/call/call.h"

namespace tutti::core {

class KeptArguments {
 public:
  // Points the call's blocks at copies. Predefined types and operations need no keeping.
  [[gnu::always_inline]] void Keep(Call& call) {
    any_ = !call.send.blocks.empty() || !call.receive.blocks.empty() || IsCounted(call.send.type) ||
           IsCounted(call.receive.type) || IsCounted(call.operation);
    if (any_) KeepAll(call);
  }

  void Drop() {
    if (any_) DropAll();
  }

 private:
  void KeepAll(Call& call);
  void DropAll();

  bool any_ = false;
  Ref<Operation> operation_;
  std::vector<Ref<Datatype>> types_;
  std::vector<Datatype::Block> blocks_;
};

}  // namespace tutti::core
