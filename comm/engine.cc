#include "comm/engine.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

constexpr uint64_t kWorldContext = HashText("world");

}  // namespace

Engine::Engine(Settings settings, int rank, std::shared_ptr<const Layout> layout,
               Threading threading)
    : settings_(std::move(settings)),
      layout_(std::move(layout)),
      scheduler_(threading, layout_->HostOf(rank).crowded),
      messenger_(scheduler_, rank, layout_->ranks()),
      collectives_(messenger_, *layout_, settings_),
      point_to_point_(messenger_, plain_requests_) {
  scheduler_.SetOutOfMemoryHandler([this] {
    messenger_.Fail(
        Error(Fault::kMemory, absl::StrCat("rank ", messenger_.rank(), " ran out of memory")));
    return messenger_.failure();
  });
  world_ = Adopt(CompactList::Iota(layout_->ranks()), kWorldContext);
  world_->SetName("world");
}

Engine::~Engine() {
  progress_thread_.reset();
  const EngineGuard guard(scheduler_);
  if (!scheduler_.idle()) {
    // Schedules own memory, so they are run to their end rather than dropped.
    messenger_.Fail(Error(Fault::kRequest, "Tutti was shut down with this operation pending"));
    scheduler_.SetIdleHook(nullptr);
    scheduler_.WaitUntil([this] { return scheduler_.idle(); });
  }
  while (!parts_.empty()) parts_.pop_back();
}

std::unique_ptr<Communicator> Engine::Adopt(const CompactList& world_ranks, uint64_t context_id) {
  return std::make_unique<Communicator>(*this,
                                        collectives_.NewCollectiveContext(world_ranks, context_id));
}

absl::Status Engine::StartProgressThread() {
  auto thread = ProgressThread::Start(scheduler_, settings_.progress_cpu);
  if (!thread.ok()) return thread.status();
  progress_thread_ = *std::move(thread);
  return absl::OkStatus();
}

}  // namespace tutti::core
