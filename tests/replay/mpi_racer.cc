// Races through every MPI call whose outcome timing decides. See transcript.h.
#include <mpi.h>

#include <array>
#include <span>
#include <thread>
#include <vector>

#include "tests/replay/transcript.h"

namespace tutti::test {
namespace {

class Racer {
 public:
  Racer(int rank, int ranks, Transcript& transcript)
      : rank_(rank), others_(ranks - 1), transcript_(transcript) {}

  // In each round, every rank gets a message from every other.
  void Round(int round) {
    constexpr std::array kWays = {&Racer::Blocking,   &Racer::Probing,    &Racer::Claiming,
                                  &Racer::Testing,    &Racer::Choosing,   &Racer::Persistent,
                                  &Racer::Cancelling, &Racer::Overtaking, &Racer::Collective};
    tag_ = round % 30000;
    const auto way = kWays[round % kWays.size()];
    if (way == &Racer::Cancelling && rank_ == 0) usleep(5000);  // So that some cancels win.
    const int value = transcript_.digest();
    std::vector<MPI_Request> sends(others_);
    for (int i = 0; i < others_; ++i) {
      transcript_.Dawdle();
      MPI_Issend(&value, 1, MPI_INT, i + (i >= rank_ ? 1 : 0), tag_, world_, &sends[i]);
    }
    (this->*way)(round / kWays.size() % 2 == 0);
    for (const int got : inbox_) transcript_.See(got);
    Poll([&](int* done) { MPI_Testall(others_, sends.data(), done, MPI_STATUSES_IGNORE); });
  }

 private:
  void See(const MPI_Status& status) {
    int count = 0;
    MPI_Get_count(&status, MPI_INT, &count);
    transcript_.See(status.MPI_SOURCE, status.MPI_TAG, count);
  }

  // Sleeps between polls, since the ranks may outnumber the cores.
  template <class Function>
  void Poll(const Function& poll) {
    for (int done = 0; poll(&done), done == 0; transcript_.Dawdle()) transcript_.See(0);
  }

  void Expect(int slot) {
    MPI_Irecv(&inbox_[slot], 1, MPI_INT, MPI_ANY_SOURCE, tag_, world_, &receives_[slot]);
  }
  void ExpectAll() {
    for (int slot = 0; slot < others_; ++slot) Expect(slot);
  }
  void Receive(int& slot, int source = MPI_ANY_SOURCE) {
    MPI_Recv(&slot, 1, MPI_INT, source, tag_, world_, &status_);
    See(status_);
  }

  void Blocking(bool plain) {
    for (int& slot : inbox_) {
      if (plain) {
        Receive(slot);
        continue;
      }
      MPI_Sendrecv(&tag_, 1, MPI_INT, MPI_PROC_NULL, 0, &slot, 1, MPI_INT, MPI_ANY_SOURCE, tag_,
                   world_, &status_);
      See(status_);
    }
  }

  void Probing(bool blocks) {
    for (int& slot : inbox_) {
      if (blocks) MPI_Probe(MPI_ANY_SOURCE, tag_, world_, &status_);
      if (!blocks)
        Poll([&](int* found) { MPI_Iprobe(MPI_ANY_SOURCE, tag_, world_, found, &status_); });
      See(status_);
      Receive(slot, status_.MPI_SOURCE);
    }
  }

  void Claiming(bool blocks) {
    for (int& slot : inbox_) {
      MPI_Message message = MPI_MESSAGE_NULL;
      if (blocks) {
        MPI_Mprobe(MPI_ANY_SOURCE, tag_, world_, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(&slot, 1, MPI_INT, &message, &status_);
      } else {
        Poll([&](int* got) { MPI_Improbe(MPI_ANY_SOURCE, tag_, world_, got, &message, &status_); });
        MPI_Imrecv(&slot, 1, MPI_INT, &message, receives_.data());
        MPI_Wait(receives_.data(), &status_);
      }
      See(status_);
    }
  }

  void Testing(bool all) {
    ExpectAll();
    Poll([&](int* done) { MPI_Request_get_status(receives_[0], done, &status_); });
    See(status_);
    if (all) MPI_Waitall(others_, receives_.data(), statuses_.data());
    for (int slot = 0; slot < others_; ++slot) {
      if (!all) Poll([&](int* done) { MPI_Test(&receives_[slot], done, &statuses_[slot]); });
      See(statuses_[slot]);
    }
  }

  void Choosing(bool blocks) {
    ExpectAll();
    int first = 0;
    if (blocks) MPI_Waitany(others_, receives_.data(), &first, &status_);
    if (!blocks)
      Poll([&](int* done) { MPI_Testany(others_, receives_.data(), &first, done, &status_); });
    transcript_.See(first, status_.MPI_SOURCE);
    std::vector<int> indices(others_);
    for (int count = 0; count != MPI_UNDEFINED; transcript_.Dawdle()) {
      (blocks ? MPI_Waitsome : MPI_Testsome)(others_, receives_.data(), &count, indices.data(),
                                             statuses_.data());
      transcript_.See(count);
      for (int i = 0; i < count; ++i) transcript_.See(indices[i], statuses_[i].MPI_SOURCE);
    }
  }

  void Persistent(bool /*variant*/) {
    std::array<int, 2> got{};
    MPI_Datatype second = MPI_DATATYPE_NULL;
    const int one = 1;
    MPI_Type_indexed(1, &one, &one, MPI_INT, &second);
    MPI_Type_commit(&second);
    MPI_Request plan = MPI_REQUEST_NULL;
    MPI_Recv_init(got.data(), 1, second, MPI_ANY_SOURCE, tag_, world_, &plan);
    MPI_Type_free(&second);
    for (int& slot : inbox_) {
      MPI_Startall(1, &plan);
      MPI_Wait(&plan, &status_);
      See(status_);
      slot = got[1];
    }
    MPI_Request_free(&plan);
  }

  void Cancelling(bool /*variant*/) {
    for (int slot = 0; slot < others_; ++slot) {
      for (int cancelled = 1; cancelled != 0; transcript_.See(cancelled)) {
        Expect(slot);
        transcript_.Dawdle();
        MPI_Iprobe(MPI_ANY_SOURCE, tag_ + 1, world_, &cancelled, MPI_STATUS_IGNORE);
        MPI_Cancel(&receives_[slot]);
        MPI_Wait(&receives_[slot], &status_);
        MPI_Test_cancelled(&status_, &cancelled);
      }
      See(status_);
    }
  }

  // The first receive matches long before the program asks.
  void Overtaking(bool /*variant*/) {
    Expect(0);
    for (int& slot : std::span(inbox_).subspan(1)) Receive(slot);
    int sum = transcript_.digest();
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, world_);
    MPI_Wait(receives_.data(), &status_);
    transcript_.See(sum, status_.MPI_SOURCE);
  }

  void Collective(bool variant) {
    Blocking(variant);
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(world_, transcript_.digest() % 2, -rank_, &half);
    int size = 0;
    MPI_Comm_size(half, &size);
    int mine = transcript_.digest();
    std::vector<int> all(size);
    MPI_Request gather = MPI_REQUEST_NULL;
    MPI_Iallgather(&mine, 1, MPI_INT, all.data(), 1, MPI_INT, half, &gather);
    Poll([&](int* done) { MPI_Test(&gather, done, MPI_STATUS_IGNORE); });
    transcript_.See(size, all.front(), all.back());
    MPI_Comm_free(&half);

    const int ranks = others_ + 1;
    MPI_Comm ring = MPI_COMM_NULL;
    MPI_Cart_create(world_, 1, &ranks, &ranks, 0, &ring);
    int left = 0;
    int right = 0;
    MPI_Cart_shift(ring, 0, 1, &left, &right);
    MPI_Sendrecv_replace(&mine, 1, MPI_INT, right, 0, left, MPI_ANY_TAG, ring, &status_);
    transcript_.See(left, right, mine);
    std::array<int, 2> sides{};
    MPI_Neighbor_allgather(&mine, 1, MPI_INT, sides.data(), 1, MPI_INT, ring);
    transcript_.See(sides[0], sides[1]);
    MPI_Comm_free(&ring);

    MPI_Dist_graph_create_adjacent(world_, 1, &left, MPI_UNWEIGHTED, 1, &right, MPI_UNWEIGHTED,
                                   MPI_INFO_NULL, 0, &ring);
    MPI_Dist_graph_neighbors(ring, 1, &right, MPI_UNWEIGHTED, 1, &left, MPI_UNWEIGHTED);
    MPI_Ineighbor_alltoall(&mine, 1, MPI_INT, sides.data(), 1, MPI_INT, ring, &gather);
    MPI_Wait(&gather, MPI_STATUS_IGNORE);
    transcript_.See(left, right, sides[0]);
    MPI_Comm_free(&ring);
  }

  const int rank_;
  const int others_;
  Transcript& transcript_;
  MPI_Comm world_ = MPI_COMM_WORLD;
  int tag_ = 0;
  std::vector<int> inbox_ = std::vector<int>(others_);
  std::vector<MPI_Request> receives_ = std::vector<MPI_Request>(others_);
  std::vector<MPI_Status> statuses_ = std::vector<MPI_Status>(others_);
  MPI_Status status_{};
};

// Neither receive ever returns, so they are sure to overlap.
void ReceiveOnTwoThreads() {
  const auto receive = [] {
    MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  };
  const std::jthread other(receive);
  receive();
}

void MakeWindow() {
  MPI_Win window = MPI_WIN_NULL;
  void* base = nullptr;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window);
  MPI_Win_free(&window);
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) {
  const std::string quirk = argc > 3 ? argv[3] : "";
  int level = quirk == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  MPI_Init_thread(&argc, &argv, level, &level);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  tutti::test::Transcript transcript(argv[1], rank);
  tutti::test::Racer racer(rank, ranks, transcript);
  if (quirk == "barrier") MPI_Barrier(MPI_COMM_WORLD);
  if (quirk == "threads") tutti::test::ReceiveOnTwoThreads();
  if (quirk == "window") tutti::test::MakeWindow();
  for (int round = 0; round < std::stoi(argv[2]); ++round) {
    racer.Round(round);
    transcript.EndRound(round);
  }
  MPI_Finalize();
}
