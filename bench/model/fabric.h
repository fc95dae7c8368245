// The network between hosts. Bytes really go through TCP sockets, at once, but a receiver is not
// given them before the fabric would have delivered them. Host n has the address x.x.x.(n + 1).
#pragma once

#include "bench/model/instruction.h"

namespace tutti::model {

void OpenFabric();
// While no rank sends. What is unread by then counts as arrived.
void FindSockets();
// Makes the system call if it polls, or uses a socket between hosts.
bool MakeSocketCall(const Instruction& i);

}  // namespace tutti::model
