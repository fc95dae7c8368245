// One rank of the bootstrap tests: gathers values of many lengths and checks every byte.
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_join.h"
#include "base/error.h"
#include "base/hash.h"
#include "bootstrap/launcher.h"

namespace tutti::core {
namespace {

// Each rank adds its number, so 478 and 958 straddle the ends of PMI-1 pieces.
constexpr size_t kLengths[] = {0, 1, 478, 958, 100000, 0};

std::string ValueOf(int rank, size_t length) {
  std::string value(length == 0 ? 0 : length + rank, '\0');
  for (size_t i = 0; i < value.size(); ++i) value[i] = static_cast<char>(HashCombine(rank, i));
  return value;
}

absl::Status GatherAndCheck() {
  const auto launcher = ConnectToLauncher();
  if (!launcher.ok()) return launcher.status();
  OutOfBand& job = **launcher;
  for (const size_t length : kLengths) {
    const auto join = [](OutOfBand::Parts parts) { return absl::StrJoin(parts, "|"); };
    const bool reads = job.rank() % 2 == 0 || length % 2 == 0;
    const auto all = job.Exchange(ValueOf(job.rank(), length), join, reads);
    if (!all.ok()) return all.status();
    std::vector<std::string> expected(job.size());
    for (int r = 0; r < job.size(); ++r) expected[r] = ValueOf(r, length);
    if (reads && *all != join(expected)) {
      return Error(Fault::kMismatch, "wrong at " + std::to_string(length));
    }
  }
  if (job.size() > 1 && ConnectToLauncher().ok()) return Error(Fault::kLimit, "joined twice");
  std::printf("rank %d of %d\n", job.rank(), job.size());
  return absl::OkStatus();
}

}  // namespace
}  // namespace tutti::core

int main() {
  const absl::Status status = tutti::core::GatherAndCheck();
  if (!status.ok()) tutti::core::Notify(tutti::core::MessageOf(status));
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
