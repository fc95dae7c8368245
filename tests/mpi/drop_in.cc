#include "tests/mpi/drop_in.h"

#include <filesystem>

namespace tutti::test {
namespace {

size_t Occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

std::string Build(const std::string& name, Command command) {
  const std::string path = testing::TempDir() + "/" + name;
  command.words.insert(command.words.end(), {"-o", path});
  const Outcome outcome = RunCommand(command);
  EXPECT_EQ(outcome.status, 0) << outcome;
  return path;
}

}  // namespace

void PrintTo(const NativeMpi& mpi, std::ostream* stream) { *stream << mpi.name; }

bool Contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

testing::AssertionResult Passed(const Outcome& outcome, const Words& lines) {
  if (outcome.status != 0 || outcome.timed_out || !Contains(outcome.out, "passed\n")) {
    return testing::AssertionFailure() << outcome;
  }
  for (const std::string& line : lines) {
    if (Occurrences(outcome.err, "tutti: " + line) != 1) {
      return testing::AssertionFailure() << "expected once: " << line << "\n" << outcome;
    }
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult PassedOnEngine(const Outcome& outcome, const Words& lines) {
  if (Occurrences(outcome.err, " host=") != Occurrences(outcome.err, " host=0\n")) {
    return testing::AssertionFailure() << "the native MPI served a call\n" << outcome;
  }
  return Passed(outcome, lines);
}

testing::AssertionResult FailedWith(const Outcome& outcome, const std::string& message) {
  if (outcome.status != 0 && !outcome.timed_out && Contains(outcome.err, message)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << outcome;
}

void DropIn::SetUp() {
  if (!std::filesystem::exists(Program()) || !IsInstalled(GetParam().launcher)) {
    GTEST_SKIP() << "this MPI is not installed";
  }
}

Command DropIn::Job(Words words, Words environment, int ranks) {
  words.insert(words.begin(), {kTutti, "exec"});
  // The MPIs leak, from plug-ins that are gone before a suppression could name them.
  environment.insert(environment.end(), {"TUTTI_STATS=1", "ASAN_OPTIONS=detect_leaks=0"});
  return Under(GetParam().launcher, ranks, {words, environment});
}

Outcome DropIn::Run(Words words, Words environment, int ranks) {
  return RunCommand(Job(std::move(words), std::move(environment), ranks));
}

Words DropIn::OnRankOne(const std::string& script, const std::string& program) {
  return {"sh", "-c",
          "if [ ${PMIX_RANK:-$PMI_RANK} = 1 ]; then " + script + "; fi; exec " + program};
}

std::string DropIn::BuildLibrary(const std::string& name, const std::string& c_source) {
  return Build(name, {.words = {"cc", "-shared", "-fPIC", "-xc", "-"}, .input = c_source});
}

std::string DropIn::BuildCpp(const std::string& name, Words arguments) {
  const std::string compiler = IsStandardAbi() ? PrefixOf(GetParam().launcher) + "/bin/mpicc_abi"
                                               : "mpicc." + GetParam().family;
  arguments.insert(arguments.begin(),
                   {compiler, "-Wl,--allow-shlib-undefined", "-DOMPI_SKIP_MPICXX",
                    "-DMPICH_SKIP_MPICXX", "-fno-exceptions", "-g"});
  return Build(GetParam().name + name, {arguments, {"MPICH_CC=gcc"}});
}

// conda-forge's wrapper names a compiler of its own, and its modules suit only that.
std::string DropIn::BuildFortran(const std::string& name, Words arguments) {
  const std::string prefix = PrefixOf(GetParam().launcher);
  arguments.insert(
      arguments.begin(),
      {prefix.empty() ? "mpif90." + GetParam().family : prefix + "/bin/mpif90", "-w",
       "-fallow-argument-mismatch", "-Wl,--allow-shlib-undefined", "-J", testing::TempDir()});
  return Build(
      GetParam().name + name,
      {arguments, {"OMPI_FC=gfortran", "MPICH_FC=gfortran", "HOME=" + testing::TempDir()}});
}

std::vector<NativeMpi> NativeMpis() {
  std::vector<NativeMpi> all = {{"openmpi", "openmpi", Launcher::kOpenMpi, 3},
                                {"mpich", "mpich", Launcher::kMpich, 2}};
  if (kSanitized) return all;
  all.push_back({"openmpi5", "openmpi", Launcher::kOpenMpi5, 3});
  all.push_back({"mpich5", "mpich", Launcher::kMpich5, 2});
  all.push_back({"abi", "abi", Launcher::kMpich5, 2});
  return all;
}

INSTANTIATE_TEST_SUITE_P(, DropIn, testing::ValuesIn(NativeMpis()),
                         testing::PrintToStringParamName());

}  // namespace tutti::test
