// A model of hosts with many cores, joined by a fabric, on which MPI libraries run unchanged.
//
// Every instruction of a call is really executed, one at a time (cpu.h), and charged to its rank's
// clock (core.h, caches.h, fabric.h). The rank that is furthest behind runs next (turns.h). Nothing
// is timed, so a busy machine gives the same figures as an idle one.
#pragma once

#include <sched.h>

#include "bench/model/machine.h"

namespace tutti::model {

// How far a rank may run ahead of the others. Rough is quicker, and enough to warm the caches.
enum class Precision : bool { kRough, kFine };

// From now on, sched_getaffinity reports a CPU for each rank.
void PretendCores();

// All ranks call the rest together. `file` is new, and all can open it.
void Open(const Place& place, const char* file);

// While it lives, this thread stays on one real CPU and its clocks show the modelled time.
class Series {
 public:
  explicit Series(int real_cpu);
  Series(const Series&) = delete;
  Series& operator=(const Series&) = delete;
  ~Series();

  // Runs the function on all ranks from one instant. Returns how long the last one took.
  Picos Run(void (*function)(), Precision precision);
  bool IsShared(const void* memory) const;

 private:
  cpu_set_t allowed_;
};

}  // namespace tutti::model
