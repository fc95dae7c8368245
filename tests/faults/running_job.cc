#include "tests/faults/running_job.h"

#include <csignal>
#include <stdexcept>
#include <utility>

namespace tutti::test {

Command Scene(int ranks, std::vector<std::string> arguments, std::vector<std::string> environment) {
  arguments.insert(arguments.begin(), "tests/faults/scene_rank");
  return Under(Launcher::kTutti, ranks,
               {.words = std::move(arguments), .environment = std::move(environment)});
}

pid_t RunningJob::PidOf(int rank) {
  const std::string greeting = "rank " + std::to_string(rank) + " is process ";
  if (!AwaitOutput(greeting)) throw std::runtime_error("no \"" + greeting + "\": " + so_far().err);
  return std::stoi(so_far().out.substr(so_far().out.find(greeting) + greeting.size()));
}

void RunningJob::Signal(int rank, int signal) { kill(PidOf(rank), signal); }

size_t Count(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace tutti::test
