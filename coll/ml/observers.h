// Where diagnostics look in on collectives. Each costs one test of a pointer while it is absent.
#pragma once

#include "coll/sched/task.h"

namespace tutti::core {

class Descriptor;
class Fragment;

class Inspector {
 public:
  // Runs before the call's fragments. If it records an error, they do not run.
  virtual Task Inspect(Descriptor& descriptor) = 0;

 protected:
  ~Inspector() = default;
};

class Tracer {
 public:
  virtual void OnStart(const Descriptor& descriptor) = 0;
  virtual void OnEnd(const Descriptor& descriptor) = 0;
  // The fragment is about to send or receive at Fragment::scope(), and was not there before.
  virtual void OnLevel(const Fragment& fragment) = 0;
  virtual void OnEnd(const Fragment& fragment) = 0;

 protected:
  ~Tracer() = default;
};

}  // namespace tutti::core
