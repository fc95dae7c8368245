// A random MPI program that checks its results. It knows nothing of Tutti.
//
//   program SEED STEPS [verbose] [multiple] [largest=BYTES]
//
// All ranks go through the same steps, which they draw from the seed. A rank waits only for what
// was started in this step or an earlier one, so the program cannot deadlock on a correct MPI. A
// shorter run makes the same calls as the start of a longer one.

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tests/mpi/random/call.h"
#include "tests/mpi/random/report.h"
#include "tests/mpi/random/requests.h"

namespace tutti::test {
namespace {

class Program {
 public:
  Program(uint64_t seed, int largest) : seed_(seed), largest_(largest) {
    places_[0].comm = Describe(MPI_COMM_WORLD, "MPI_COMM_WORLD", 0);
    places_[1].comm = Describe(MPI_COMM_SELF, "MPI_COMM_SELF", world().rank);
    requests_.emplace(Hash(seed, world().rank));
  }

  void Step(int step) {
    static constexpr std::pair<int, void (Program::*)()> kPercentages[] = {
        {26, &Program::Blocking}, {32, &Program::Nonblocking}, {6, &Program::Burst},
        {8, &Program::Plan},      {12, &Program::Start},       {8, &Program::Construct},
        {2, &Program::Duplicate}, {4, &Program::FallBehind},   {2, &Program::RunAhead},
    };
    BeginStep(step);
    all_ = Random(Hash(seed_, step));
    own_ = Random(Hash(all_.Key(), world().rank));
    int draw = all_.Below(100);
    for (const auto& [percentage, action] : kPercentages) {
      if (draw >= 0 && draw < percentage) (this->*action)();
      draw -= percentage;
    }
    // Each rank goes through times when it lets requests pile up, and times when it does not.
    requests_->FinishAllBut(Random(Hash(seed_, world().rank, step / 32)).Among({0, 3, 12, 60}));
    if (own_.OneIn(4)) requests_->Advance();
  }

  void End() {
    for (Planned& planned : planned_) Drop(planned);
    FinishDuplicates();
    for (int i = kPredefined; i < kPlaces; ++i) Free(places_[i].comm);
    requests_->FinishAllBut(0);
  }

 private:
  static constexpr int kPredefined = 2;
  static constexpr int kPlaces = 9;

  // Ranks may hold different communicators in one place, or none.
  struct Place {
    Communicator comm;
    std::shared_ptr<Pending> idup;
  };

  struct Planned {
    std::shared_ptr<Call> call;
    std::shared_ptr<Pending> pending;
  };

  const Communicator& world() const { return places_[0].comm; }
  int DrawPlace() { return all_.OneIn(4) ? 0 : all_.Below(kPlaces); }
  // The same on the members of `comm`. Every rank draws, so that all_ stays in step.
  uint64_t DrawKey(const Communicator& comm) { return Hash(all_.Key(), comm.key); }
  static bool IsMember(const Communicator& comm) { return comm.size > 0; }

  const Communicator& Use(int index) {
    Place& place = places_[index];
    if (place.idup) requests_->Finish(*std::exchange(place.idup, nullptr));
    return place.comm;
  }

  void Make(const Communicator& comm, Form form, uint64_t shape, uint64_t values, int largest) {
    if (!IsMember(comm)) return;
    const auto call = std::make_shared<Call>(comm, form, shape, largest);
    call->Fill(values);
    std::vector<MPI_Request> handles = call->Issue();
    if (form == Form::kBlocking) return call->Check();
    requests_->Add(std::make_shared<Pending>(
        Pending{call->name(), std::move(handles), false, [call] { call->Check(); }}));
  }

  void Make(Form form) {
    const Communicator& comm = Use(DrawPlace());
    const uint64_t key = DrawKey(comm);
    Make(comm, form, key, key, largest_);
  }

  void Blocking() { Make(Form::kBlocking); }
  void Nonblocking() { Make(Form::kNonblocking); }

  // Calls on several communicators, which each rank takes in an order of its own.
  void Burst() {
    FinishDuplicates();
    const uint64_t burst = all_.Key();
    for (const int index : own_.Permutation(kPlaces)) {
      const Communicator& comm = places_[index].comm;
      Random random(Hash(burst, index, comm.key));
      for (int left = random.Among({0, 0, 1, 3}); left > 0; --left) {
        const uint64_t key = random.Key();
        Make(comm, Form::kNonblocking, key, key, largest_ / 8);
      }
    }
  }

  void Drop(Planned& planned) {
    if (!planned.call) return;
    requests_->Finish(*planned.pending);
    Doing("freeing the " + planned.call->name());
    for (MPI_Request& handle : planned.pending->handles) MPI_Request_free(&handle);
    planned = {};
  }

  void Plan() {
    Planned& planned = planned_[all_.Below(planned_.size())];
    Drop(planned);
    const Communicator& comm = Use(DrawPlace());
    const uint64_t key = DrawKey(comm);
    if (!IsMember(comm)) return;
    const auto call = std::make_shared<Call>(comm, Form::kPersistent, key, largest_);
    planned = {call, std::make_shared<Pending>(
                         Pending{call->name(), call->Issue(), true, [call] { call->Check(); }})};
  }

  // Some of the persistent requests, which each rank starts in an order of its own.
  void Start() {
    std::vector<Planned> chosen;
    for (const Planned& planned : planned_) {
      const uint64_t key = all_.Key();
      if (!all_.OneIn(3) || !planned.call) continue;
      requests_->Finish(*planned.pending);
      planned.call->Fill(key);
      chosen.push_back(planned);
    }
    own_.Shuffle(chosen);
    std::vector<MPI_Request> handles;
    std::string activity = "starting";
    for (const auto& [call, pending] : chosen) {
      handles.insert(handles.end(), pending->handles.begin(), pending->handles.end());
      activity += "\n  " + call->name();
    }
    Doing(activity);
    if (!handles.empty() && own_.OneIn(2)) {
      MPI_Startall(static_cast<int>(handles.size()), handles.data());
    } else {
      for (MPI_Request& handle : handles) MPI_Start(&handle);
    }
    auto handle = handles.begin();  // Open MPI may give a send a new one.
    for (const auto& [call, pending] : chosen) {
      for (MPI_Request& kept : pending->handles) kept = *handle++;
      requests_->Add(pending);
    }
  }

  // Its calls and persistent requests go on.
  static void Free(Communicator& comm) {
    Doing("freeing " + comm.name);
    if (IsMember(comm)) MPI_Comm_free(&comm.handle);
    comm = {};
  }

  // Open MPI can hang when an idup overlaps another constructor.
  void FinishDuplicates() {
    for (int i = 0; i < kPlaces; ++i) Use(i);
  }

  int DrawParent() { return all_.OneIn(2) ? 0 : DrawPlace(); }

  void Construct() {
    FinishDuplicates();
    const Communicator& parent = places_[DrawParent()].comm;
    Communicator& old = places_[all_.Between(kPredefined, kPlaces - 1)].comm;
    const uint64_t key = DrawKey(parent);
    Communicator child = IsMember(parent) ? Derive(parent, key) : Communicator();
    Free(old);
    old = std::move(child);
  }

  void Duplicate() {
    FinishDuplicates();
    const Communicator& parent = places_[DrawParent()].comm;
    Place& place = places_[all_.Between(kPredefined, kPlaces - 1)];
    Free(place.comm);
    if (!IsMember(parent)) return;
    const MPI_Request handle = StartDuplicate(parent, DrawKey(parent), place.comm);
    place.idup = std::make_shared<Pending>(Pending{place.comm.name, {handle}});
    requests_->Add(place.idup);
  }

  void FallBehind() {
    Doing("sleeping");
    if (all_.Below(world().size) == world().rank) usleep(own_.Among({200, 2000, 20000}));
  }

  // Many small calls of a few shapes, while one rank is late. No start may wait for that rank, so
  // it can stay away from nonblocking calls until another has started them all.
  void RunAhead() {
    constexpr int kTag = 1;
    const Communicator& comm = Use(DrawPlace());
    Random random(DrawKey(comm));
    if (!IsMember(comm)) return;
    const Form form = random.OneIn(2) ? Form::kBlocking : Form::kNonblocking;
    const int late = random.Below(comm.size), early = random.Below(comm.size);
    const bool signals = form == Form::kNonblocking && late != early;
    Doing("letting the others run ahead in " + comm.name);
    if (comm.rank == late && signals) {
      MPI_Recv(nullptr, 0, MPI_BYTE, early, kTag, comm.handle, MPI_STATUS_IGNORE);
    } else if (comm.rank == late) {
      usleep(10000);
    }
    const uint64_t shape = random.Key();
    const int shapes = random.Among({1, 1, 2, 5}), largest = random.Among({64, 1024, 32768});
    for (int left = random.Among({10, 40, 40, 150}); left > 0; --left) {
      Make(comm, form, Hash(shape, left % shapes), random.Key(), largest);
    }
    if (comm.rank == early && signals) MPI_Send(nullptr, 0, MPI_BYTE, late, kTag, comm.handle);
  }

  uint64_t seed_;
  int largest_;
  Random all_{0};  // Gives the same on all ranks.
  Random own_{0};
  std::array<Place, kPlaces> places_;
  std::array<Planned, 8> planned_;
  std::optional<Requests> requests_;
};

int Main(int argc, char** argv) {
  bool usable = argc >= 3, verbose = false;
  int level = MPI_THREAD_SINGLE, largest = 4 << 20;
  for (int i = 3; i < argc; ++i) {
    if (argv[i] == std::string_view("verbose")) {
      verbose = true;
    } else if (argv[i] == std::string_view("multiple")) {
      level = MPI_THREAD_MULTIPLE;
    } else if (std::sscanf(argv[i], "largest=%d", &largest) != 1 || largest < 0) {
      usable = false;
    }
  }
  unsigned long seed = 0;
  int steps = 0;
  if (!usable || std::sscanf(argv[1], "%lu", &seed) != 1 ||
      std::sscanf(argv[2], "%d", &steps) != 1) {
    std::fprintf(stderr, "usage: %s SEED STEPS [verbose] [multiple] [largest=BYTES]\n", argv[0]);
    return 2;
  }

  MPI_Init_thread(&argc, &argv, level, &level);
  StartReporting(seed, verbose);
  Program program(seed, largest);
  for (int step = 0; step < steps; ++step) program.Step(step);
  BeginStep(steps);
  program.End();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  Doing("MPI_Finalize");
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  if (rank == 0) std::puts("passed");
  return 0;
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) { return tutti::test::Main(argc, argv); }
