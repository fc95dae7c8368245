#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/error.h"
#include "tools/subcommand.h"
#include "tools/version.h"

namespace tutti::core {

extern const Subcommand kRun, kExec, kStatus, kBench, kSummary, kTune, kTopo, kLog, kConfig;

namespace {

constexpr const Subcommand* kSubcommands[] = {&kRun,  &kExec, &kStatus, &kBench, &kSummary,
                                              &kTune, &kTopo, &kLog,    &kConfig};

std::string Help() {
  std::string help =
      "Tutti, a nonblocking collective engine.\n"
      "Usage: tutti COMMAND [OPTIONS]\n"
      "       tutti --version\n\n"
      "Commands:\n";
  for (const Subcommand* command : kSubcommands) {
    absl::StrAppendFormat(&help, "  %-8s %s\n", command->name, command->summary);
  }
  return help +
         "\nExamples:\n"
         "  tutti bench\n"
         "  tutti run -n 4 ./program\n"
         "  mpirun -n 4 tutti exec ./mpi_program\n"
         "  tutti run --help\n";
}

int Dispatch(const std::string& word, const std::vector<std::string>& arguments) {
  if (word == "help" && !arguments.empty() && arguments[0] != "help") {
    return Dispatch(arguments[0], {"--help"});
  }
  if (word == "help" || word == "--help" || word == "-h") {
    std::fputs(Help().c_str(), stdout);
    return EXIT_SUCCESS;
  }
  if (word == "--version") {
    std::fputs(DescribeVersions().c_str(), stdout);
    return EXIT_SUCCESS;
  }
  std::vector<std::string> names;
  for (const Subcommand* command : kSubcommands) {
    if (word == command->name) {
      CommandLine line(command->name, command->summary, command->examples, arguments);
      return command->run(line);
    }
    names.emplace_back(command->name);
  }
  Notify("there is no command " + word + "; give one of " + absl::StrJoin(names, ", "));
  return kExitUsage;
}

int Main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs(Help().c_str(), stderr);
    return kExitUsage;
  }
  const int status = Dispatch(argv[1], {argv + 2, argv + argc});
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return Fail(ErrnoError("cannot write the output"));
  }
  return status;
}

}  // namespace
}  // namespace tutti::core

int main(int argc, char** argv) { return tutti::core::Main(argc, argv); }
