// The calls that are timed, each with the check of its result.
#pragma once

#include <vector>

namespace tutti::model {

struct Case {
  const char* name;
  std::vector<int> sizes;  // In bytes, of the message or of one rank's block.
  int input_blocks;
  void (*call)();
  void (*check)();
  void (*prepare)() = nullptr;  // Beyond writing the input.
};

// The wide cases are the other collectives, parts of the world at once, several calls under way
// and a strided type. Collective.
std::vector<Case> MakeCases(bool wide);

// Sets up what the functions below work on.
void ChooseCase(const Case& chosen, int bytes, bool blocking);
const void* Input();

// These are plain functions, so that the model can step through them. Each input is new.
void WriteInput();
void MakeCall();
// Ends the job if the result is wrong.
void CheckResult();

}  // namespace tutti::model
