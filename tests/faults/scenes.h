// What scene_rank can play. A scene prints lines that begin "rank R ".
#pragma once

#include <tutti/tutti.h>

#include <string>

namespace tutti::test {

void Say(const Communicator& world, const std::string& text);

// Calls on which the last rank disagrees with the others, each followed by its outcome.
void PlayMismatches(Communicator& world);
// Calls whose sizes do not match, into buffers with guards behind them.
void PlayOverruns(Communicator& world);
// Goes one past each stated limit.
void PlayLimits(Communicator& world);

}  // namespace tutti::test
