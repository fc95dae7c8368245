// Where diagnostics look in on collectives. Each costs one test of a pointer while it is absent.
#pragma once

#include <utility>

#include "base/clock.h"
#include "coll/sched/task.h"

namespace tutti::core {

class Descriptor;
class Fragment;
struct Pass;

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
  virtual void OnPass(const Fragment& /*fragment*/, const Pass& /*pass*/) {}
  virtual void OnEnd(const Fragment& fragment) = 0;

 protected:
  ~Tracer() = default;
};

// The times of one call. It is attended while the program is in a start, test or wait call for it.
struct CallSample {
  void Attend() { attended_since = ReadTicks(); }
  void Leave() { attended += ReadTicks() - std::exchange(attended_since, 0); }
  void End() {
    end = ReadTicks();
    if (attended_since != 0) attended += end - attended_since;
  }

  Ticks start = ReadTicks();
  Ticks attended_since = start;
  Ticks attended = 0;
  Ticks end = 0;
};

class Sampler {
 public:
  // The sample lasts until it has ended. Null if the call is not to be timed.
  virtual CallSample* OnStart(const Descriptor& descriptor) = 0;

 protected:
  ~Sampler() = default;
};

}  // namespace tutti::core
