// Compiled once for each MPI family. Errors are left to MPI's default handler, which ends the job.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "bench/native_mpi.h"
#include "mpi/native_arguments.h"
#include "mpi/native_exchange.h"

namespace tutti::core {
namespace {

// By name, since libraries before MPI 4 lack the persistent collectives or call them MPIX_.
void* FindFunction(Collective collective, CallForm form) {
  const std::string name = MpiNameOf(collective, form);
  void* function = dlsym(RTLD_DEFAULT, ("MPI_" + name).c_str());
  return function != nullptr ? function : dlsym(RTLD_DEFAULT, ("MPIX_" + name).c_str());
}

class MpiContender final : public Contender {
 public:
  MpiContender(MPI_Comm team, size_t size)
      : team_(team), counts_(std::max<size_t>(size, kHaloFaces)), offsets_(counts_.size()) {}
  ~MpiContender() override {
    if (halo_ != MPI_COMM_NULL) MPI_Comm_free(&halo_);
    MPI_Comm_free(&team_);
  }

  bool Offers(Collective collective, CallForm form) const override {
    return FindFunction(collective, form) != nullptr;
  }

  void Prepare(const Arguments& arguments) override {
    arguments_ = arguments;
    if (IsNeighborhood(arguments.collective) && halo_ == MPI_COMM_NULL) MakeHalo();
    function_ = FindFunction(arguments.collective, arguments.form);
    std::ranges::fill(counts_, arguments.count);
    std::exclusive_scan(counts_.begin(), counts_.end(), offsets_.begin(), 0);
    if (arguments.form != CallForm::kPersistent) return;
    for (const int root : arguments.roots) {
      Issue(root);
      plans_.push_back(request_);
    }
  }

  void Release() override {
    for (MPI_Request& plan : plans_) MPI_Request_free(&plan);
    plans_.clear();
  }

  void Start(size_t turn) override {
    if (plans_.empty()) return Issue(arguments_.roots[turn]);
    MPI_Start(&plans_[turn]);
    request_ = plans_[turn];
  }

  void Wait() override {
    if (arguments_.form != CallForm::kBlocking) MPI_Wait(&request_, MPI_STATUS_IGNORE);
  }

  void Barrier() override { MPI_Barrier(team_); }

 private:
  void MakeHalo() {
    std::vector<int> sizes;
    std::vector<int> periodic;
    for (const GridAxis& axis : arguments_.grid) {
      sizes.push_back(axis.size);
      periodic.push_back(axis.periodic ? 1 : 0);
    }
    MPI_Cart_create(team_, static_cast<int>(sizes.size()), sizes.data(), periodic.data(), 0,
                    &halo_);
  }

  template <class... Words>
  void Invoke(Words... words) const {
    reinterpret_cast<int (*)(Words...)>(function_)(words...);
  }

  // The three forms of a collective differ only in their last arguments.
  template <class... Words>
  void Call(Words... words) {
    MPI_Comm comm = IsNeighborhood(arguments_.collective) ? halo_ : team_;
    switch (arguments_.form) {
      case CallForm::kBlocking:
        return Invoke(words..., comm);
      case CallForm::kNonblocking:
        return Invoke(words..., comm, &request_);
      case CallForm::kPersistent:
        return Invoke(words..., comm, MPI_INFO_NULL, &request_);
    }
  }

  void Issue(int root) {
    mpi::Spread(arguments_.collective,
                {arguments_.input, arguments_.output, arguments_.count, counts_.data(),
                 offsets_.data(), MPI_UINT32_T, root},
                [this](auto... words) { Call(words...); });
  }

  MPI_Comm team_;
  MPI_Comm halo_ = MPI_COMM_NULL;
  Arguments arguments_{};
  void* function_ = nullptr;
  std::vector<int> counts_;
  std::vector<int> offsets_;
  std::vector<MPI_Request> plans_;  // By turn.
  MPI_Request request_ = MPI_REQUEST_NULL;
};

class Plugin final : public NativeMpi {
 public:
  Plugin() {
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  ~Plugin() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool reads) override {
    return mpi::NativeExchange(MPI_COMM_WORLD).Run(mine, summarize, reads);
  }

  std::string Version() const override {
    std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    text.resize(std::min(text.find_first_of(",\n"), text.find('\0')));
    std::ranges::replace(text, '\t', ' ');
    return text;
  }

  std::unique_ptr<Contender> FormTeam(std::span<const int> members) override {
    const bool member = std::ranges::binary_search(members, rank_);
    MPI_Comm team = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, member ? 0 : MPI_UNDEFINED, rank_, &team);
    return member ? std::make_unique<MpiContender>(team, members.size()) : nullptr;
  }

 private:
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace

NativeMpi* TuttiStartNativeMpi() { return new Plugin; }

}  // namespace tutti::core
