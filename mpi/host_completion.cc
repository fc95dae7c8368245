#include "mpi/host_completion.h"

#include <algorithm>

namespace tutti::core::mpi {
namespace {

bool IsHosts(const Request* request) { return request->kind() == RequestKind::kHost; }

// The scheduler cannot complete these, so a wait for one must keep asking the host.
bool DependsOnHost(const Request* request) {
  return IsHosts(request) || request->kind() == RequestKind::kGeneralized;
}

}  // namespace

// Asks the host about the pending requests of an array that are its own. Asking completes them, so
// each question is the one that the program asked.
class HostCompletion::Inquiry {
 public:
  Inquiry(HostCompletion& layer, Requests requests)
      : layer_(layer), requests_(requests), arrays_(layer.arrays_.Take()) {
    arrays_.positions.clear();
    arrays_.handles.clear();
    for (size_t i = 0; i < requests.size(); ++i) {
      if (!IsHosts(requests[i]) || !requests[i]->pending()) continue;
      arrays_.positions.push_back(static_cast<int>(i));
      arrays_.handles.push_back(static_cast<HostRequest*>(requests[i])->handle());
    }
    arrays_.statuses.resize(size());
    arrays_.indices.resize(size());
  }
  Inquiry(const Inquiry&) = delete;
  Inquiry& operator=(const Inquiry&) = delete;
  ~Inquiry() { layer_.arrays_.Return(arrays_); }

  int size() const { return static_cast<int>(arrays_.handles.size()); }

  // Returns the position of the request that it completed, if any.
  std::optional<int> Any() {
    int index = MPI_UNDEFINED;
    int done = 0;
    const int code = Ask(Entry::MPI_Testany, &index, &done, arrays_.statuses.data());
    if (code != MPI_SUCCESS && (index < 0 || index >= size())) index = 0;
    if (index != MPI_UNDEFINED) {
      Settle(index, arrays_.statuses[0], code);
      return arrays_.positions[index];
    }
    if (done != 0) MarkAllInactive();
    return std::nullopt;
  }

  void All() {
    int done = 0;
    const int code = Ask(Entry::MPI_Testall, &done, arrays_.statuses.data());
    if (done != 0 || code != MPI_SUCCESS) SettleAll(code);
  }

  void Some() {
    int count = 0;
    const int code =
        Ask(Entry::MPI_Testsome, &count, arrays_.indices.data(), arrays_.statuses.data());
    if (code != MPI_SUCCESS && code != MPI_ERR_IN_STATUS) return SettleAll(code);
    if (count == MPI_UNDEFINED) return MarkAllInactive();
    for (int i = 0; i < count; ++i) Settle(arrays_.indices[i], arrays_.statuses[i], code);
  }

 private:
  template <class... Results>
  int Ask(Entry entry, Results... results) {
    const Excursion outside(layer_.scheduler_);
    const int code = Next(entry, size(), arrays_.handles.data(), results...);
    int error_class = code;
    if (code != MPI_SUCCESS) PMPI_Error_class(code, &error_class);
    return error_class == MPI_ERR_IN_STATUS ? error_class : code;
  }

  HostRequest& At(int index) {
    return static_cast<HostRequest&>(*requests_[arrays_.positions[index]]);
  }
  void Settle(int index, const MPI_Status& status, int code) {
    At(index).Settle(arrays_.handles[index], status,
                     code == MPI_ERR_IN_STATUS ? status.MPI_ERROR : code);
  }
  void SettleAll(int code) {
    for (int i = 0; i < size(); ++i) Settle(i, arrays_.statuses[i], code);
  }
  void MarkAllInactive() {
    for (int i = 0; i < size(); ++i) At(i).MarkInactive();
  }

  HostCompletion& layer_;
  Requests requests_;
  Arrays& arrays_;
};

HostCompletion::HostCompletion(Completion& completion, Scheduler& scheduler,
                               Duplications& duplications, MPI_Comm quiet)
    : CompletionLayer(completion), scheduler_(scheduler), duplications_(duplications) {
  PMPI_Irecv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, quiet, &never_matched_);
  PMPI_Isend(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, quiet, &sent_to_nobody_);
  scheduler_.SetIdleHook([this] { WhileWaiting(); });
}

HostCompletion::~HostCompletion() {
  PMPI_Wait(&sent_to_nobody_, MPI_STATUS_IGNORE);
  PMPI_Cancel(&never_matched_);
  PMPI_Wait(&never_matched_, MPI_STATUS_IGNORE);
}

// The cheapest call that makes every host advance all its transfers.
void HostCompletion::DriveHost() {
  if (driving_.test_and_set(std::memory_order_acquire)) return;
  int done = 0;
  PMPI_Test(&never_matched_, &done, MPI_STATUS_IGNORE);
  driving_.clear(std::memory_order_release);
}

void HostCompletion::DriveHostFromVisit() {
  const Excursion outside(scheduler_);
  DriveHost();
}

void HostCompletion::WhileWaiting() {
  DriveHost();
  if (!duplications_.any_under_way()) return;
  const Visit visit(scheduler_);
  duplications_.Advance();
}

bool HostCompletion::Test(Request& request) {
  const std::array one = {&request};
  return TestAny(one) != kNoneComplete;
}

[[TUTTI_KEPT_WARM, gnu::hot]] void HostCompletion::Wait(Request& request) {
  if (!DependsOnHost(&request)) [[likely]] {
    return below().Wait(request);
  }
  // An idup takes the host several rounds, and all else between two polls delays each of them.
  if (scheduler_.idle() && !scheduler_.crowded()) duplications_.AwaitIfAlone(request);
  while (!Test(request)) {
  }
}

int HostCompletion::TestAny(Requests requests) {
  duplications_.Advance();
  if (const int index = below().TestAny(requests); index != kNoneComplete) return index;
  Inquiry inquiry(*this, requests);
  if (inquiry.size() == 0) {
    DriveHostFromVisit();
  } else if (const std::optional<int> position = inquiry.Any()) {
    return *position;
  }
  return FirstComplete(requests);
}

int HostCompletion::WaitAny(Requests requests) {
  if (std::ranges::none_of(requests, DependsOnHost)) return below().WaitAny(requests);
  int index = kNoneComplete;
  while (index == kNoneComplete) index = TestAny(requests);
  return index;
}

bool HostCompletion::TestAll(Requests requests) {
  duplications_.Advance();
  if (below().TestAll(requests)) return true;
  const auto holds_up = [](const Request* request) {
    return request->pending() && !IsHosts(request);
  };
  if (std::ranges::any_of(requests, holds_up)) {
    DriveHostFromVisit();
    return false;
  }
  Inquiry(*this, requests).All();
  return AllComplete(requests);
}

[[TUTTI_KEPT_WARM]] void HostCompletion::WaitAll(Requests requests) {
  if (std::ranges::none_of(requests, DependsOnHost)) return below().WaitAll(requests);
  while (!TestAll(requests)) {
  }
}

int HostCompletion::TestSome(Requests requests, std::span<int> indices) {
  duplications_.Advance();
  if (Inquiry inquiry(*this, requests); inquiry.size() == 0) {
    DriveHostFromVisit();
  } else {
    inquiry.Some();
  }
  return below().TestSome(requests, indices);
}

int HostCompletion::WaitSome(Requests requests, std::span<int> indices) {
  if (std::ranges::none_of(requests, DependsOnHost)) return below().WaitSome(requests, indices);
  int count = 0;
  while (count == 0) count = TestSome(requests, indices);
  return count;
}

}  // namespace tutti::core::mpi
