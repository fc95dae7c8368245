// Ends the groups when the process exits, whether or not the program has destroyed them.
#pragma once

#include <memory>

#include "group.h"

namespace tutti_torch {

// How long a rank that is leaving waits for what normally takes a moment.
inline constexpr std::chrono::seconds kGrace(1);

void EndAtExit(const std::shared_ptr<Group>& group);

// Call it before the interpreter goes, without its lock. Afterwards no thread of a group touches a
// tensor or a callback.
void DrainGroups();

}  // namespace tutti_torch
