// Rank 0 hands out tasks to whoever asks first, so every run prints something else. To get one run
// back: tutti run -n 4 --record log ./manager_worker, and then the same with --replay log.
#include <tutti/tutti.h>

#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kRequestTag = 1;
constexpr int kTaskTag = 2;
constexpr int kResultTag = 3;
constexpr int kNoTask = -1;

// Answers requests until every worker has been sent home.
void HandOut(tutti::Communicator& world, int tasks) {
  int next = 0;
  for (int workers = world.size() - 1; workers > 0;) {
    int64_t polls = 0;
    while (!world.TryProbe(tutti::kAnySource, kRequestTag)) ++polls;
    int done = 0;
    const int worker = world.Run(tutti::Receive(done, tutti::kAnySource, kRequestTag)).source;
    const int task = next < tasks ? next++ : kNoTask;
    world.Run(tutti::Send(task, worker, kTaskTag));
    if (task == kNoTask) --workers;
    std::cout << "task " << task << " to worker " << worker << " after " << polls << " polls\n";
  }
}

void Collect(tutti::Communicator& world) {
  std::vector<int> sums(world.size() - 1);
  std::vector<tutti::Request> results;
  results.reserve(sums.size());
  for (int& sum : sums) {
    results.push_back(world.Start(tutti::Receive(sum, tutti::kAnySource, kResultTag)));
  }
  while (const auto slot = tutti::WaitAny(results)) {
    std::cout << "worker " << results[*slot].receipt().source << " summed " << sums[*slot] << '\n';
  }
}

int Work(tutti::Communicator& world) {
  std::random_device chance;
  int sum = 0;
  for (int done = 0;; ++done) {
    int task = kNoTask;
    world.Run(tutti::Send(done, 0, kRequestTag));
    world.Run(tutti::Receive(task, 0, kTaskTag));
    if (task == kNoTask) break;
    std::this_thread::sleep_for(std::chrono::microseconds(chance() % 500));
    sum += task;
  }
  world.Run(tutti::Send(sum, 0, kResultTag));
  return sum;
}

}  // namespace

int main(int argc, char** argv) try {
  tutti::Session session;
  tutti::Communicator& world = session.world();

  int sum = 0;
  if (world.rank() == 0) {
    HandOut(world, argc > 1 ? std::stoi(argv[1]) : 12);
    Collect(world);
  } else {
    sum = Work(world);
  }
  world.Run(tutti::Allreduce(tutti::kInPlace, sum, tutti::kSum));
  if (world.rank() == 0) std::cout << "total " << sum << '\n';
} catch (const tutti::Error& error) {
  std::cerr << std::string(error.what()) + '\n';  // In one piece, since all ranks may say it.
  return 1;
}
