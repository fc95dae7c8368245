// Steps through a function, and works out when a core would get through each instruction. It runs
// out of order, so misses overlap unless one needs another's value or a branch on it was
// mispredicted.
#pragma once

#include "bench/model/machine.h"

namespace tutti::model {

// Makes the modelled time stamp counter go on from the real one.
void AlignTimeStamps();
void StepThrough(void (*function)());

}  // namespace tutti::model
