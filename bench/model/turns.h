// Lets the ranks run in turn, so that none gets ahead of the others by more than a moment. Only
// the rank whose turn it is touches what they share.
#pragma once

#include <cstddef>

#include "bench/model/machine.h"
#include "bench/model/model.h"

namespace tutti::model {

// All ranks call these in the same order. The memory starts out as zeros.
void OpenTurns(const char* file);
void* Share(size_t bytes);
void Rendezvous();
void BeginTurns(Precision precision);
// Returns how long the last rank took.
Picos EndTurns();

// Returns when no rank is much further behind.
void AwaitTurn();

// A rank that has long polled in vain polls less often, which is quicker to model.
void NoteActivity();
void Idle();

// Of the process on this host.
int CoreOf(int pid);

[[noreturn]] void GiveUp(const char* why);

}  // namespace tutti::model
