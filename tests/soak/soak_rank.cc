// One rank of the soak's jobs:
//   soak_rank random SEED MILLISECONDS      Random collectives with random delays.
//   soak_rank flat OPERATIONS COMMUNICATORS Shows that neither memory nor descriptors grow.
#include <malloc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "bootstrap/launcher.h"
#include "bootstrap/startup.h"
#include "tests/coll/ml/trial.h"

namespace tutti::test {
namespace {

using core::Communicator;

struct Usage {
  static Usage Now() {
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const struct mallinfo2 heap = mallinfo2();
    const auto descriptors =
        std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    return {pages * getpagesize(), heap.uordblks + heap.hblkhd, descriptors};
  }

  std::string Text() const {
    return absl::StrCat(mapped >> 10, " KiB mapped, ", allocated >> 10, " KiB allocated, ",
                        descriptors, " descriptors");
  }

  size_t mapped;
  size_t allocated;
  ptrdiff_t descriptors;
};

class Soaker {
 public:
  Soaker(core::Engine& engine, uint64_t seed)
      : engine_(engine), shared_(seed), own_(Mix(seed, engine.world().rank() + 1)) {}

  void Say(const std::string& text) const {
    std::printf("rank %d %s\n", engine_.world().rank(), text.c_str());
    std::fflush(stdout);
  }

  void RunRandom(core::Duration time) {
    constexpr size_t kCallsAtOnce = 8;
    size_t calls = 0;
    for (const core::Instant end = core::Clock::now() + time; !AnyRank(core::Clock::now() > end);) {
      ReplaceCommunicator();
      std::vector<Started> batch;
      for (size_t i = 0; i < kCallsAtOnce; ++i, ++calls) {
        Dawdle();
        batch.push_back(Start(shared_.OneIn(16) ? 100000 : shared_.OneIn(4) ? 3000 : 20));
      }
      for (const Started& call : batch) {
        Dawdle();
        Finish(call);
      }
    }
    Say(absl::StrCat("made ", calls, " calls"));
  }

  // The first tenth fills the pools. A leak of one byte a call would pass the allowance.
  bool RunFlat(size_t operations, size_t communicators) {
    constexpr size_t kAllowance = 512 << 10;
    Usage warm{};
    for (size_t made = 0; made < communicators; ++made) {
      if (made == communicators / 10) warm = Usage::Now();
      ReplaceCommunicator();
      std::vector<Started> batch(operations / communicators);
      for (Started& call : batch) call = Start(4);
      for (const Started& call : batch) Finish(call);
    }
    const Usage last = Usage::Now();
    const bool flat = last.mapped <= warm.mapped + kAllowance &&
                      last.allocated <= warm.allocated + kAllowance &&
                      last.descriptors == warm.descriptors;
    Say(absl::StrCat(flat ? "stayed flat" : "grew", ": from ", warm.Text(), " to ", last.Text()));
    return flat;
  }

  void DropCommunicator() {
    const core::EngineGuard guard(engine_.scheduler());
    communicator_.reset();
  }

 private:
  struct Started {
    Case test_case;
    std::unique_ptr<Trial> trial;
    core::Request* request;
  };

  void Dawdle() {
    if (own_.OneIn(20)) usleep(own_.Below(own_.OneIn(20) ? 20000 : 500));
  }

  [[noreturn]] void Quit(const std::string& why) const {
    Say(why);
    _exit(EXIT_FAILURE);
  }

  void Require(const absl::Status& status) const {
    if (!status.ok()) Quit("fails: " + core::MessageOf(status));
  }

  // Under the engine lock.
  void Await(core::Request& request) {
    engine_.completion()->Wait(request);
    Require(request.status());
    request.Retire();
  }

  bool AnyRank(bool mine) {
    const core::EngineGuard guard(engine_.scheduler());
    Require(engine_.world().Run({.collective = core::Collective::kAllreduce,
                                 .in_place = true,
                                 .receive = {&mine, 1, &core::Datatype::Of(core::Element::kBool)},
                                 .operation = &core::Operation::Of(core::Operator::kLogicalOr),
                                 .name = "vote"}));
    return mine;
  }

  void ReplaceCommunicator() {
    DropCommunicator();
    const core::EngineGuard guard(engine_.scheduler());
    Communicator& world = engine_.world();
    if (shared_.OneIn(2)) return Await(world.Duplicate(communicator_));
    const int color = own_.OneIn(4) ? 1 : 0;
    Await(*world.Split(color, static_cast<int>(own_.Below(4)), communicator_).value());
  }

  // The halves of a split differ in size, so each call draws from dice of its own.
  Started Start(size_t max_elements) {
    Dice dice(shared_.Next());
    const auto collective = static_cast<core::Collective>(dice.Below(core::kGlobalCollectiveCount));
    Case test_case = RandomCase(collective, communicator_->size(), dice);
    test_case.elements = dice.Below(max_elements + 1);
    auto trial = std::make_unique<Trial>(test_case, communicator_->rank(), communicator_->size(),
                                         engine_.shared_heap().get());
    trial->Refill();
    const core::EngineGuard guard(engine_.scheduler());
    core::Request* request = communicator_->Start(trial->call()).value();
    return {test_case, std::move(trial), request};
  }

  void Finish(const Started& call) {
    {
      const core::EngineGuard guard(engine_.scheduler());
      Await(*call.request);
    }
    const std::string problem = call.trial->Verdict();
    if (!problem.empty()) Quit("got wrong data from " + Describe(call.test_case) + ": " + problem);
  }

  core::Engine& engine_;
  Dice shared_;  // Throws alike on all ranks.
  Dice own_;
  std::unique_ptr<Communicator> communicator_;
};

int Main(const std::string& mode, uint64_t first, uint64_t second) {
  const auto launcher = core::ConnectToLauncher().value();
  auto engine = core::StartEngine(*launcher, core::Threading::kSerialized).value();
  Soaker soaker(*engine, first);
  soaker.Say(absl::StrCat("is process ", getpid()));
  if (mode == "random") soaker.RunRandom(std::chrono::milliseconds(second));
  const bool passed = mode == "random" || soaker.RunFlat(first, second);
  soaker.DropCommunicator();
  return core::StopEngine(std::move(engine)).ok() && passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace tutti::test

int main(int /*argc*/, char** argv) {
  // Or glibc would map 64 MiB whenever the progress thread first allocates.
  mallopt(M_ARENA_MAX, 1);
  return tutti::test::Main(argv[1], std::stoull(argv[2]), std::stoull(argv[3]));
}
