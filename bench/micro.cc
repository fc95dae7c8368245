// The cost of the engine's parts, in one process: bazel run //bench:micro
#include <benchmark/benchmark.h>

#include <array>
#include <vector>

#include "comm/engine.h"
#include "datatype/kernels.h"

namespace tutti::core {
namespace {

// Rank 0 of `ranks`. It has no transport, which neither idup nor a job of one needs.
Engine MakeEngine(size_t ranks) {
  const Layout layout(std::vector<Place>(ranks), {{"host"}});
  return {DefaultSettings(), 0, std::make_shared<const Layout>(layout), Threading::kSerialized};
}

void Finish(Engine& engine, Request& request) {
  engine.completion()->Wait(request);
  request.Retire();
}

Task TakeSteps(Engine& /*owner*/, int64_t steps) {
  for (int64_t i = 0; i < steps; ++i) co_await Defer();
}

// A schedule from its frame's allocation to its end, with that many suspensions.
void Schedule(benchmark::State& state) {
  Engine engine = MakeEngine(1);
  const EngineGuard guard(engine.scheduler());
  for (auto _ : state) {
    Step end(engine.scheduler());
    end.Include(TakeSteps(engine, state.range(0)));
    engine.scheduler().WaitUntil([&] { return end.met(); });
  }
}
BENCHMARK(Schedule)->ArgName("steps")->Arg(0)->Arg(1)->Arg(100);

// Entry, validation, selection, descriptor and completion, with nobody to talk to.
void LoneIallreduce(benchmark::State& state) {
  Engine engine = MakeEngine(1);
  const double input = 1;
  double output = 0;
  const Call call = {.collective = Collective::kAllreduce,
                     .send = {&input},
                     .receive = {&output, 1, &Datatype::Of(Element::kDouble)},
                     .operation = &Operation::Of(Operator::kSum),
                     .name = "iallreduce"};
  for (auto _ : state) {
    const EngineGuard guard(engine.scheduler());
    Finish(engine, *engine.world().Start(call).value());
  }
  if (output != input) state.SkipWithError("wrong result");
}
BENCHMARK(LoneIallreduce);

// Start, wait and free.
void Idup(benchmark::State& state) {
  Engine engine = MakeEngine(state.range(0));
  for (auto _ : state) {
    const EngineGuard guard(engine.scheduler());
    std::unique_ptr<Communicator> child;
    Finish(engine, engine.world().Duplicate(child));
  }
}
BENCHMARK(Idup)->ArgName("ranks")->Arg(2)->Arg(4096);

constexpr size_t kMessageBytes = 64 << 10;

// Runs of that many bytes, with gaps as long between them.
template <bool kPacks>
void Convert(benchmark::State& state) {
  const int64_t run = state.range(0);
  const Ref<Datatype> type =
      Datatype::Vector(kMessageBytes / run, run, 2 * run, Datatype::Of(Element::kByte)).value();
  std::vector<std::byte> strided(2 * kMessageBytes);
  std::vector<std::byte> packed(kMessageBytes);
  const Convertor convertor(strided.data(), 1, *type);
  for (auto _ : state) {
    kPacks ? convertor.Pack(0, packed) : convertor.Unpack(0, packed);
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(kMessageBytes));
}
BENCHMARK(Convert<true>)->Name("Pack")->ArgName("run")->Arg(8)->Arg(64)->Arg(4096);
BENCHMARK(Convert<false>)->Name("Unpack")->ArgName("run")->Arg(8)->Arg(64)->Arg(4096);

void Combine(benchmark::State& state, Operator kind, Element element) {
  const Kernel kernel = FindKernel(kind, element);
  std::array<std::vector<std::byte>, 3> buffers;
  buffers.fill(std::vector<std::byte>(kMessageBytes));
  for (auto _ : state) {
    kernel({{buffers[0].data(), buffers[1].data()}}, buffers[2].data(), kMessageBytes);
    benchmark::ClobberMemory();
  }
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(kMessageBytes));
}
BENCHMARK_CAPTURE(Combine, sum_double, Operator::kSum, Element::kDouble);
BENCHMARK_CAPTURE(Combine, max_int32, Operator::kMax, Element::kInt32);
BENCHMARK_CAPTURE(Combine, sum_bfloat16, Operator::kSum, Element::kBfloat16);
BENCHMARK_CAPTURE(Combine, maxloc_double, Operator::kMaxLoc, Element::kDoubleIntPair);

}  // namespace
}  // namespace tutti::core

BENCHMARK_MAIN();
