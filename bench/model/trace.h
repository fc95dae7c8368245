// What this rank did in the latest call.
#pragma once

#include "bench/model/machine.h"

namespace tutti::model {

struct Counts {
  int64_t instructions;
  int64_t misses[3];  // By Distance.
  int64_t system_calls;
  int64_t messages;
};

inline Counts counts;

void ClearTrace();
void Trace(const char* event, int64_t detail, Picos until);
void PrintTrace(const char* title);

}  // namespace tutti::model
