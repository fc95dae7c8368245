// Sums the squares up to a million, round by round, and carries on when a rank dies:
//
//   tutti run --keep-going -n 4 ./recovery
//
// The last rank kills itself half way. The others then make a new session and share out its work.
#include <tutti/tutti.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>

namespace {

constexpr long kRounds = 100;
constexpr long kNumbersPerRound = 10000;

struct Progress {
  long rounds = 0;
  long sum = 0;
};

void Work(tutti::Communicator& world, Progress& progress, bool doomed) {
  // A collective that a death interrupts may complete on some ranks and fail on others. So all go
  // on from the furthest.
  std::array furthest = {progress.rounds, progress.sum};
  world.Run(tutti::Allreduce(tutti::kInPlace, furthest, tutti::kMax));
  progress = {furthest[0], furthest[1]};

  while (progress.rounds < kRounds) {
    if (doomed && progress.rounds == kRounds / 2) std::raise(SIGKILL);
    long part = 0;
    for (long i = world.rank() + 1; i <= kNumbersPerRound; i += world.size()) {
      const long number = progress.rounds * kNumbersPerRound + i;
      part += number * number;
    }
    world.Run(tutti::Allreduce(tutti::kInPlace, part, tutti::kSum));
    progress = {progress.rounds + 1, progress.sum + part};
  }
}

}  // namespace

int main() try {
  std::optional<tutti::Session> session(std::in_place);
  tutti::Roster roster;
  roster.Enlist(session->world());
  const int ranks = session->world().size();
  const bool doomed = ranks > 1 && session->world().rank() == ranks - 1;

  Progress progress;
  while (progress.rounds < kRounds) {
    try {
      if (!session) session.emplace(roster, std::chrono::minutes(1));
      Work(session->world(), progress, doomed);
    } catch (const tutti::Error& error) {
      if (error.kind() != tutti::Error::Kind::kPeerFailed || !session) throw;
      session.reset();
    }
  }
  if (session->world().rank() == 0) {
    std::printf("%d of %d ranks finished, with the sum %ld\n", session->world().size(), ranks,
                progress.sum);
  }
} catch (const tutti::Error& error) {
  std::fprintf(stderr, "recovery: %s\n", error.what());
  return 1;
}
