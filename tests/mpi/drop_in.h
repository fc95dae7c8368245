// Runs MPI programs under `tutti exec`. They check their results; the tests check who served them.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/support/launch.h"

namespace tutti::test {

using Words = std::vector<std::string>;

#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kSanitized = true;
#else
inline constexpr bool kSanitized = false;
#endif

struct NativeMpi {
  std::string name;
  std::string family;
  Launcher launcher;
  int ranks;  // MPICH never yields its core.
};

void PrintTo(const NativeMpi& mpi, std::ostream* stream);

bool Contains(const std::string& text, const std::string& part);

// The program has passed, and Tutti has printed each of `lines` once.
testing::AssertionResult Passed(const Outcome& outcome, const Words& lines = {});
testing::AssertionResult PassedOnEngine(const Outcome& outcome, const Words& lines);
testing::AssertionResult FailedWith(const Outcome& outcome, const std::string& message);

class DropIn : public testing::TestWithParam<NativeMpi> {
 protected:
  void SetUp() override;

  static bool IsOpenMpi() { return GetParam().family == "openmpi"; }
  static bool IsStandardAbi() { return GetParam().family == "abi"; }
  static bool HasProgressHook() {
    return GetParam().launcher != Launcher::kMpich && !IsStandardAbi();
  }
  static std::string Program() { return "tests/mpi/program_" + GetParam().family; }

  static Command Job(Words words, Words environment = {}, int ranks = 2);
  static Outcome Run(Words words, Words environment = {}, int ranks = 2);
  // `script` runs in a shell on rank 1, before the program.
  static Words OnRankOne(const std::string& script, const std::string& program);

  // Each returns the path of what it has built.
  static std::string BuildLibrary(const std::string& name, const std::string& c_source);
  static std::string BuildCpp(const std::string& name, Words arguments);
  static std::string BuildFortran(const std::string& name, Words arguments);
};

}  // namespace tutti::test
