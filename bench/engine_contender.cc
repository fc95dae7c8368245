#include "bench/engine_contender.h"

#include "comm/engine.h"

namespace tutti::core {

Call EngineContender::Describe(const Arguments& arguments, int root) const {
  const Collective collective = arguments.collective;
  const CollectiveTraits& traits = TraitsOf(collective);
  const Datatype* type = &Datatype::Of(Element::kUint32);
  const auto buffer = [&](const void* base, Holds contents) -> Buffer {
    if (contents == Holds::kNothing) return {};
    if (contents == Holds::kUnequalBlocks) return {base, 0, type, blocks_};
    return {base, static_cast<size_t>(arguments.count), type};
  };
  Call call = {.collective = collective, .root = root, .name = traits.name};
  if (traits.reduces) {
    call.send.base = arguments.input;
    call.receive = buffer(arguments.output, traits.input);
    call.operation = &Operation::Of(Operator::kSum);
    return call;
  }
  if (Contributes(collective, team_.rank(), root))
    call.send = buffer(arguments.input, traits.input);
  if (GetsResult(collective, team_.rank(), root)) {
    call.receive = buffer(arguments.output, traits.output);
  }
  if (IsNeighborhood(collective)) call.neighbors = team_.context().neighbors.get();
  return call;
}

Request* EngineContender::Accept(const absl::StatusOr<Request*>& request) {
  if (request.ok()) return *request;
  first_error_.Update(request.status());
  return nullptr;
}

void EngineContender::Prepare(const Arguments& arguments) {
  const EngineGuard guard(team_.engine().scheduler());
  team_.engine().collectives().SetTuning(tuning_);
  form_ = arguments.form;
  const auto count = static_cast<size_t>(arguments.count);
  const bool on_edges = IsNeighborhood(arguments.collective);
  if (on_edges) team_.context().neighbors = Neighborhood::OfGrid(team_.rank(), arguments.grid);
  for (int block = 0; block < (on_edges ? kHaloFaces : team_.size()); ++block) {
    blocks_.push_back({static_cast<ptrdiff_t>(block * count * sizeof(Item)), count,
                       &Datatype::Of(Element::kUint32)});
  }
  for (const int root : arguments.roots) {
    calls_.push_back(Describe(arguments, root));
    if (form_ == CallForm::kPersistent) plans_.push_back(Accept(team_.Plan(calls_.back())));
  }
}

void EngineContender::Release() {
  const EngineGuard guard(team_.engine().scheduler());
  for (Request* plan : plans_) {
    if (plan != nullptr) plan->Free();
  }
  plans_.clear();
  calls_.clear();
  blocks_.clear();
  team_.engine().collectives().SetTuning({});
}

void EngineContender::Start(size_t turn) {
  const EngineGuard guard(team_.engine().scheduler());
  switch (form_) {
    case CallForm::kBlocking:
      return first_error_.Update(team_.Run(calls_[turn]));
    case CallForm::kNonblocking:
      started_ = Accept(team_.Start(calls_[turn]));
      return;
    case CallForm::kPersistent:
      started_ = plans_[turn];
      if (started_ != nullptr) started_->Start();
  }
}

void EngineContender::Wait() {
  if (started_ == nullptr) return;
  const EngineGuard guard(team_.engine().scheduler());
  team_.engine().completion()->Wait(*started_);
  first_error_.Update(started_->status());
  std::exchange(started_, nullptr)->Retire();
}

void EngineContender::Barrier() {
  const EngineGuard guard(team_.engine().scheduler());
  first_error_.Update(team_.Run({.name = "barrier"}));
}

}  // namespace tutti::core
