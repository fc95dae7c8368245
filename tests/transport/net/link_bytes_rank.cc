// One rank of the link test: twenty broadcasts with rotating roots and twenty allreduces, of 1 MiB.
#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "bootstrap/launcher.h"
#include "bootstrap/startup.h"

namespace tutti::core {
namespace {

constexpr int kRounds = 20;
constexpr size_t kCount = (1 << 20) / sizeof(int32_t);

// Every element starts as `mine` and must end as `expected`.
absl::Status RunAndCheck(Communicator& world, Call call, int32_t mine, int32_t expected) {
  std::vector<int32_t> values(kCount, mine);
  call.receive = {values.data(), kCount, &Datatype::Of(Element::kInt32)};
  call.name = NameOf(call.collective);
  if (absl::Status status = world.Run(call); !status.ok()) return status;
  if (std::ranges::count(values, expected) == kCount) return absl::OkStatus();
  return Error(Fault::kMismatch, std::string(call.name) + " gave a wrong result");
}

absl::Status RunRounds(Engine& engine) {
  const EngineGuard guard(engine.scheduler());
  Communicator& world = engine.world();
  const int size = world.size();
  const Call sum = {.collective = Collective::kAllreduce,
                    .in_place = true,
                    .operation = &Operation::Of(Operator::kSum)};
  absl::Status status;
  for (int round = 0; round < kRounds; ++round) {
    const Call bcast = {.collective = Collective::kBcast, .root = round % size};
    const int32_t mine = round + world.rank();
    status.Update(RunAndCheck(world, bcast, mine, round + bcast.root));
    status.Update(RunAndCheck(world, sum, mine, round * size + size * (size - 1) / 2));
  }
  return status;
}

absl::Status RunRank() {
  const auto launcher = ConnectToLauncher();
  if (!launcher.ok()) return launcher.status();
  auto engine = StartEngine(**launcher, Threading::kSerialized);
  if (!engine.ok()) return engine.status();
  absl::Status status = RunRounds(**engine);
  status.Update(StopEngine(*std::move(engine)));
  return status;
}

}  // namespace
}  // namespace tutti::core

int main() {
  const absl::Status status = tutti::core::RunRank();
  if (!status.ok()) tutti::core::Notify(tutti::core::MessageOf(status));
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
