#pragma once

#include "datatype/operation.h"

namespace tutti::core {

// The kernel for this CPU's best instruction set. Null where MPI does not define the operation.
Kernel FindKernel(Operator kind, Element element);

}  // namespace tutti::core
