#include "diagnostics/profile/profiler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <map>

#include "absl/cleanup/cleanup.h"
#include "base/float_mode.h"
#include "base/hash.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxWindowCalls = 512;
// Coarse enough that weeks of it fit into 64 bits beside a rank.
constexpr double kClockStepSeconds = 32e-9;

int RankBitsOf(const Team& team) { return std::bit_width(static_cast<unsigned>(team.size())); }

// Returns the seconds for which the call has been attended.
double AddTimes(CallSample sample, double tick, CallTally& tally) {
  if (sample.end == 0) sample.End();
  const double attended = tick * static_cast<double>(sample.attended);
  tally.seconds += attended;
  tally.hidden_seconds += tick * static_cast<double>(sample.end - sample.start - sample.attended);
  return attended;
}

}  // namespace

void Profiler::Start(Engine& engine, std::string native_mpi) {
  const EngineGuard guard(engine.scheduler());
  engine.Keep(std::make_shared<Profiler>(engine, std::move(native_mpi)));
}

Profiler::Profiler(Engine& engine, std::string native_mpi)
    : CompletionLayer(engine.completion()),
      engine_(engine),
      publisher_(engine, std::move(native_mpi)),
      profile_(publisher_.EmptyProfile()) {
  AgreeOnTheClock();
  publisher_.WriteNowAndThen([this] { return SoFar(); });
  engine.collectives().SetSampler(this);
  engine.ReportAtEnd([this] { Finish(); });
}

Profiler::~Profiler() {
  engine_.collectives().SetSampler(nullptr);
  for (const Window& window : windows_) window.request->Free();
}

// Ranks leave a barrier at about the same moment. On one host they have one clock anyway.
void Profiler::AgreeOnTheClock() {
  Communicator& all = publisher_.everybody();
  std::array<Duration::rep, 9> own{};
  for (Duration::rep& moment : own) {
    if (profile_.hosts > 1) all.Run({.name = "profile"}).IgnoreError();
    moment = Clock::now().time_since_epoch().count();
  }
  auto first = own;
  all.Run({.collective = Collective::kBcast,
           .receive = {first.data(), first.size(), &Datatype::Of(Element::kInt64)},
           .name = "profile"})
      .IgnoreError();
  std::ranges::transform(own, first, own.begin(), std::minus());
  std::ranges::sort(own);
  const Duration offset(profile_.hosts > 1 ? own[own.size() / 2] : 0);
  epoch_ = Instant(Duration(first[0])) + offset - std::chrono::seconds(1);
}

CallSample* Profiler::OnStart(const Descriptor& descriptor) {
  CollectiveContext& context = descriptor.context();
  if (context.internal) return nullptr;
  if (context.profile == nullptr) OpenLog(context, IsNeighborhood(descriptor.call().collective));
  Log& log = *context.profile;
  if (log.entries.size() == log.window_calls) CloseWindow(log);
  CallTally& tally = TallyFor(log, descriptor);
  ++tally.calls;
  tally.bytes += static_cast<double>(IsSelectedBySize(descriptor.call().collective)
                                         ? descriptor.size().selected
                                         : descriptor.size().length);
  return &log.entries.emplace_back(CallSample(), &tally).sample;
}

[[gnu::noinline]] void Profiler::OpenLog(CollectiveContext& context, bool on_edges) {
  if (logs_.size() > 2 * logs_after_sweep_) {
    std::erase_if(logs_, [this](const std::shared_ptr<Log>& log) {
      if (log.use_count() == 1) CloseWindow(*log);
      return log.use_count() == 1;
    });
    logs_after_sweep_ = logs_.size();
  }
  Log& log = *logs_.emplace_back(std::make_shared<Log>());
  // A rank without edges may leave such calls out, so their starts are not compared.
  const std::array own = {context.team().world_rank()};
  log.exchange = engine_.collectives().NewCollectiveContext(
      on_edges ? CompactList(own) : context.team().world_ranks(),
      HashCombine(context.id(), HashText("profile")));
  log.exchange->internal = true;
  log.exchange->SetName("the profile of " + context.Name());
  context.profile = logs_.back();
}

CallTally& Profiler::TallyFor(Log& log, const Descriptor& descriptor) {
  const CallKind kind = CallKind::Of(descriptor.call().collective, descriptor.form(),
                                     descriptor.size().selected, descriptor.team().shape());
  const Algorithm* algorithm = descriptor.choice().algorithm;
  for (const Log::Row& row : log.rows) {
    if (row.algorithm == algorithm && row.kind == kind) return *row.tally;
  }
  CallTally& tally = profile_.RowFor({kind, descriptor.context().Name(), algorithm->name});
  tally.members = 1;
  log.rows.push_back({kind, algorithm, &tally});
  return tally;
}

[[gnu::noinline]] void Profiler::CloseWindow(Log& log) {
  const auto no_traps = ScopedFloatMode::NoTraps();
  if (windows_.size() > 2 * windows_after_reaping_) ReapWindows();
  Window window = {log.exchange, std::exchange(log.entries, {})};
  log.window_calls = std::min(2 * log.window_calls, kMaxWindowCalls);
  window.ticks_at_closing = ReadTicks();
  window.seconds_at_closing = std::chrono::duration<double>(Clock::now() - epoch_).count();
  const double now = window.seconds_at_closing / kClockStepSeconds;
  const double steps_per_tick = rate_.seconds_per_tick() / kClockStepSeconds;
  const Team& team = log.exchange->team();
  window.starts.resize(window.entries.size());
  std::ranges::transform(window.entries, window.starts.begin(), [&](const Entry& entry) {
    const double start =
        now - steps_per_tick * static_cast<double>(window.ticks_at_closing - entry.sample.start);
    return static_cast<uint64_t>(static_cast<int64_t>(start)) << RankBitsOf(team) | team.rank();
  });
  const absl::StatusOr<Request*> request = engine_.collectives().Start(
      *log.exchange,
      {.collective = Collective::kAllreduce,
       .in_place = true,
       .receive = {window.starts.data(), window.starts.size(), &Datatype::Of(Element::kUint64)},
       .operation = &Operation::Of(Operator::kMax),
       .name = "profile"});
  // The other ranks would wait for it for ever.
  if (!request.ok()) engine_.messenger().Fail(request.status());
  window.request = request.ok() ? *request : &engine_.plain_requests().NewNoop(Persistence::kOnce);
  windows_.push_back(std::move(window));
}

void Profiler::ReapWindows() {
  windows_.remove_if([this](const Window& window) {
    const auto is_running = [](const Entry& entry) { return entry.sample.end == 0; };
    if (window.request->pending() || std::ranges::any_of(window.entries, is_running)) return false;
    if (window.request->status().ok()) Account(window);
    window.request->Free();
    return true;
  });
  windows_after_reaping_ = windows_.size();
}

// The time for which a call was attended is taken to lie at its end.
void Profiler::Account(const Window& window) {
  const Team& team = window.exchange->team();
  const int rank_bits = RankBitsOf(team);
  const double tick = rate_.seconds_per_tick();
  for (size_t i = 0; i < window.starts.size(); ++i) {
    const auto& [sample, tally] = window.entries[i];
    const double attended = AddTimes(sample, tick, *tally);
    const auto last_rank = static_cast<int>(window.starts[i] & ((uint64_t{1} << rank_bits) - 1));
    if (last_rank == team.rank()) continue;
    const double last_start =
        kClockStepSeconds *
        static_cast<double>(static_cast<int64_t>(window.starts[i] >> rank_bits));
    const double end = window.seconds_at_closing +
                       tick * static_cast<double>(sample.end - window.ticks_at_closing);
    const double waiting = std::min(last_start - (end - attended), attended);
    // A call that ended long before the last rank came did not need that rank.
    if (waiting <= 0 || last_start > end + attended) continue;
    tally->waiting_seconds += waiting;
    tally->late.Add(team.world_ranks()[last_rank], waiting);
  }
}

// The latest calls are not settled yet. They are taken to have waited as the earlier ones did.
Profile Profiler::SoFar() {
  ReapWindows();
  const double tick = rate_.seconds_per_tick();
  std::map<const CallTally*, CallTally> unsettled;
  const auto add = [&](const std::deque<Entry>& entries) {
    for (const auto& [sample, tally] : entries) AddTimes(sample, tick, unsettled[tally]);
  };
  for (const Window& window : windows_) add(window.entries);
  for (const std::shared_ptr<Log>& log : logs_) add(log->entries);

  Profile profile = profile_;
  profile.run_seconds = rate_.seconds();
  for (const auto& [key, settled] : profile_.rows) {
    CallTally& row = profile.rows.at(key);
    row.Add(unsettled[&settled]);
    const double growth = settled.seconds > 0 ? row.seconds / settled.seconds : 1;
    row.waiting_seconds *= growth;
    for (LateRanks::Entry& late : row.late.entries) late.seconds *= growth;
  }
  return profile;
}

void Profiler::Finish() {
  const auto no_traps = ScopedFloatMode::NoTraps();
  publisher_.StopWriting();  // That would reap the windows that are awaited here.
  profile_.run_seconds = rate_.seconds();
  engine_.collectives().SetSampler(nullptr);
  for (const std::shared_ptr<Log>& log : logs_) CloseWindow(*log);
  for (const Window& window : windows_)
    engine_.scheduler().WaitUntil([&] { return !window.request->pending(); });
  ReapWindows();
  publisher_.Publish(profile_);
}

// The time in a test or wait call counts for the first collective that it finds pending.
int Profiler::Complete(CompletionCall call, Requests requests, std::span<int> indices) {
  if (call.waits && call.scope == CompletionCall::kAll) {
    for (Request* request : requests) Wait(*request);
    return 0;
  }
  const auto is_timed = [](const Request* request) {
    return request->kind() == RequestKind::kCollective &&
           static_cast<const Descriptor*>(request)->sample() != nullptr;
  };
  const auto first = std::ranges::find_if(requests, is_timed);
  if (first == requests.end()) return below().Complete(call, requests, indices);
  const auto& collective = *static_cast<const Descriptor*>(*first);
  collective.sample()->Attend();
  const absl::Cleanup leave = [&] {
    if (collective.sample() != nullptr) collective.sample()->Leave();
  };
  return below().Complete(call, requests, indices);
}

}  // namespace tutti::core
