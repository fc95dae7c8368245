#pragma once

#include "base/intrusive_list.h"
#include "coll/sched/task.h"
#include "transport/transfer.h"

namespace tutti::core {

class Fragment;

// A transfer that a fragment waits for.
struct Dependency : ListNode<Dependency> {
  virtual const Transfer& transfer() const = 0;
  virtual bool is_send() const = 0;

  Fragment* fragment = nullptr;
  Step* step = nullptr;

 protected:
  ~Dependency() = default;
};

}  // namespace tutti::core
