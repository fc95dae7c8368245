// TUTTI_CHECK: compares each collective's arguments across the ranks before any data moves.
//
// Where they agree, that costs one allreduce of 16 bytes. Otherwise rank 0 gathers the ranks'
// statements and tells them all what differs. Each call is checked on a stream of its own, so the
// order in which calls advance does not matter.
#pragma once

#include "comm/engine.h"
#include "diagnostics/check/statement.h"

namespace tutti::core {

class Checker final : private Inspector {
 public:
  explicit Checker(Engine& engine);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  Scheduler& scheduler() const { return engine_.scheduler(); }

 private:
  Task Inspect(Descriptor& checked) override;
  Task Check(Descriptor& checked);
  Task FindDispute(Descriptor& checked, CollectiveContext& context, const Traffic& traffic,
                   Mismatch& mismatch);
  Task Explain(Descriptor& checked, CollectiveContext& context, const Statement& mine);
  Task Run(Descriptor& checked, CollectiveContext& context, Call call);

  Engine& engine_;
};

}  // namespace tutti::core
