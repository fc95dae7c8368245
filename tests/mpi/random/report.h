// Says where a rank was when it found a wrong result, got an error, crashed or hung.
#pragma once

#include <cstdint>
#include <string>

namespace tutti::test {

// After MPI_Init. With `verbose`, every activity is printed as it begins.
void StartReporting(uint64_t seed, bool verbose);

// A step that lasts a minute counts as a hang.
void BeginStep(int step);
int CurrentStep();
void Doing(const std::string& activity);

[[noreturn]] void Fail(const std::string& what);

}  // namespace tutti::test
