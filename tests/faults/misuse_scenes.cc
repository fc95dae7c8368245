#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "tests/faults/scenes.h"

namespace tutti::test {
namespace {

void Attempt(Communicator& world, const std::string& name, Call&& call) try {
  world.Run(std::move(call));
  Say(world, "passes " + name);
} catch (const Error& error) {
  Say(world, (error.kind() == Error::Kind::kMismatch ? "mismatch: " : "error: ") +
                 std::string(error.what()));
}

// The last rank takes its own block, or the one for rank 0, to be one item short.
void PlayVForms(Communicator& world, bool odd) {
  const size_t ranks = world.size();
  const std::vector<size_t> twos(ranks, 2);
  std::vector<size_t> counts = twos;
  counts[0] -= odd ? 1 : 0;
  std::vector<int> in(2 * ranks);
  std::vector<int> out(2 * ranks);
  const std::span own = std::span(in).first(odd ? 1 : 2);
  const std::span pair = std::span(in).first(2);
  const std::span shares = std::span(in).first(2 * ranks - (odd ? 1 : 0));
  Attempt(world, "gatherv", Gatherv(own, out, {twos}, 0));
  Attempt(world, "scatterv", Scatterv(out, {twos}, own, 0));
  Attempt(world, "allgatherv", Allgatherv(pair, out, {counts}));
  Attempt(world, "alltoallv", Alltoallv(in, {counts}, out, {twos}));
  Attempt(world, "reduce_scatter", ReduceScatter(shares, std::span(out).first(2), counts, kSum));
}

}  // namespace

void PlayMismatches(Communicator& world) {
  const bool odd = world.rank() == world.size() - 1;
  std::array<int, 4> ints{};
  std::array<float, 4> floats{};
  std::array<std::byte, sizeof ints> bytes{};
  Attempt(world, "root", Bcast(ints, odd ? 1 : 0));
  Attempt(world, "call", odd ? Barrier() : Bcast(ints, 0));
  Attempt(world, "operation",
          odd ? Allreduce(kInPlace, ints, kMax) : Allreduce(kInPlace, ints, kSum));
  Attempt(world, "count", Allreduce(kInPlace, std::span(ints).first(odd ? 3 : 4), kSum));
  Attempt(world, "type", odd ? Bcast(floats, 0) : Bcast(ints, 0));
  PlayVForms(world, odd);

  const Datatype pairs = Datatype::Vector(1, 2, 0, Datatype::Of<int>());
  Attempt(world, "regrouped", odd ? Bcast(Buffer(ints, 2, pairs), 0) : Bcast(ints, 0));
  Attempt(world, "packed", odd ? Bcast(bytes, 0) : Bcast(ints, 0));
  PlayVForms(world, false);
}

// Rank 0 sends more than the others expect. Some calls then never end, so none is awaited for long.
void PlayOverruns(Communicator& world) {
  constexpr int kGuard = -1;
  constexpr size_t kLongest = 1 << 18;
  const size_t ranks = world.size();
  const bool generous = world.rank() == 0;
  const std::vector<int> in(ranks * kLongest, 1);
  std::vector<std::pair<std::vector<int>, size_t>> outs;  // With the items that may change.
  std::vector<Request> requests;
  const auto guarded = [&](size_t items) {
    auto& out = outs.emplace_back(std::vector(ranks * kLongest, kGuard), items).first;
    std::fill_n(out.begin(), items, 1);
    return std::span(out).first(items);
  };
  for (const size_t expected : {size_t{1}, size_t{1000}, kLongest / 4 + 1}) {
    const size_t items = generous ? 3 * expected : expected;
    const std::span one = std::span(in).first(items);
    const std::span all = std::span(in).first(ranks * items);
    requests.push_back(world.Start(Bcast(guarded(items), 0)));
    requests.push_back(world.Start(Allreduce(one, guarded(items), kSum)));
    requests.push_back(world.Start(Gather(one, guarded(ranks * items), 1)));
    requests.push_back(world.Start(Scatter(all, guarded(items), 0)));
    requests.push_back(world.Start(Allgather(one, guarded(ranks * items))));
    requests.push_back(world.Start(Alltoall(all, guarded(ranks * items))));
  }
  for (int round = 0; round < 500; ++round) {
    for (Request& request : requests) try {
        request.Test();
      } catch (const Error& error) {
        Say(world, error.what());
      }
    usleep(1000);
  }
  const bool intact = std::ranges::all_of(outs, [&](const auto& out) {
    const std::span guard = std::span(out.first).subspan(out.second);
    return std::ranges::count(guard, kGuard) == std::ssize(guard);
  });
  Say(world, intact ? "has its guards intact" : "was overrun");
  try {
    world.Run(Barrier());
  } catch (const Error&) {  // The first rank to leave may fail the others' barrier.
  }
  _exit(0);  // Destroying the requests would wait for them.
}

void PlayLimits(Communicator& world) {
  int depth = 0;
  try {
    const Datatype byte = Datatype::Of<char>();
    for (Datatype type = byte;; ++depth) type = Datatype::Struct({{{1, 1, type}, {0, 1, byte}}});
  } catch (const Error& error) {
    Say(world, "nests " + std::to_string(depth) + ": " + error.what());
  }
  int item = 0;
  std::vector<Request> requests;
  try {
    for (;;) requests.push_back(world.Plan(Receive(item, 0)));
  } catch (const Error& error) {
    Say(world, "holds " + std::to_string(requests.size()) + ": " + error.what());
  }
  requests.pop_back();
  requests.push_back(world.Plan(Receive(item, 0)));
  Say(world, "goes on");
}

}  // namespace tutti::test
