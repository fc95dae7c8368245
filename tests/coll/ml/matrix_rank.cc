// One rank of a real job that runs the generated cases:
//   tutti run -n 4 matrix_rank shapes=DRAWS sizes=DRAWS defaults=DRAWS programs=COUNT
// Options, which hold for the words after them: max_bytes=N, collective=NAME, only=NUMBER.
#include <cstdio>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/error.h"
#include "bootstrap/launcher.h"
#include "bootstrap/startup.h"
#include "coll/ml/tuning/spelling.h"
#include "tests/coll/ml/matrix.h"
#include "tests/coll/ml/program.h"

namespace tutti::test {
namespace {

class RealJob final : public Job {
 public:
  explicit RealJob(core::Engine& engine) : engine_(&engine) {}

  std::span<core::Engine* const> engines() override { return {&engine_, 1}; }

 private:
  absl::Status Await(core::Engine& engine, core::Request& request) override {
    const core::EngineGuard guard(engine.scheduler());
    engine.completion()->Wait(request);
    return absl::OkStatus();
  }

  core::Engine* engine_;
};

size_t RunPrograms(Job& job, const Sweep& sweep) {
  constexpr size_t kCalls = 64;
  constexpr size_t kMaxElements = 6000;
  size_t ran = 0;
  for (size_t seed = 0; seed < static_cast<size_t>(sweep.draws); ++seed) {
    if (sweep.only.value_or(seed) != seed) continue;
    RunRandomProgram(job, seed, kCalls, kMaxElements);
    ++ran;
  }
  return ran;
}

// False if a word is not understood or selects nothing.
bool RunWords(Job& job, std::span<char*> words) {
  Sweep sweep;
  size_t max_bytes = size_t{2} << 20;
  for (const char* word : words) {
    const auto [key, value] = std::pair<std::string, std::string>(absl::StrSplit(word, '='));
    if (const auto named = core::ParseName<core::Collective>(value);
        key == "collective" && named.ok()) {
      sweep.collective = *named;
      continue;
    }
    if (key == "only" && absl::SimpleAtoi(value, &sweep.only.emplace())) continue;
    if (key == "max_bytes" && absl::SimpleAtoi(value, &max_bytes)) continue;
    size_t ran = 0;
    if (absl::SimpleAtoi(value, &sweep.draws)) {
      if (key == "shapes") ran = SweepShapes(job, sweep);
      if (key == "sizes") ran = SweepSizes(job, sweep, max_bytes);
      if (key == "defaults") ran = SweepDefaults(job, sweep, max_bytes);
      if (key == "programs") ran = RunPrograms(job, sweep);
    }
    if (job.engines()[0]->world().rank() == 0) std::fprintf(stderr, "%s: ran %zu\n", word, ran);
    if (ran == 0) return false;
  }
  return !words.empty();
}

int Main(std::span<char*> words) {
  const auto launcher = core::ConnectToLauncher().value();
  auto engine = core::StartEngine(*launcher, core::Threading::kSerialized).value();
  RealJob job(*engine);
  const bool understood = RunWords(job, words);
  job.Announce("stopping the engine");
  const absl::Status stopped = core::StopEngine(std::move(engine));
  if (!stopped.ok()) core::Notify(core::MessageOf(stopped));
  return understood && stopped.ok() && job.faults() == 0 ? 0 : 1;
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) { return tutti::test::Main({argv + 1, argv + argc}); }
