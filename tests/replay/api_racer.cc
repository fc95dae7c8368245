// Races through every call of the C++ API whose outcome timing decides. See transcript.h.
#include <tutti/tutti.h>

#include <array>
#include <vector>

#include "tests/replay/transcript.h"

namespace tutti::test {
namespace {

class Runner {
 public:
  Runner(Communicator& world, Transcript& transcript)
      : world_(world), transcript_(transcript), inbox_(world.size() - 1), indices_(inbox_.size()) {}

  // In each round, every rank gets a message from every other.
  void Round(int round) {
    constexpr std::array kWays = {&Runner::Blocking,   &Runner::Probing,    &Runner::Testing,
                                  &Runner::Choosing,   &Runner::Persistent, &Runner::Cancelling,
                                  &Runner::Overtaking, &Runner::Collective};
    tag_ = round;
    const auto way = kWays[round % kWays.size()];
    if (way == &Runner::Cancelling && world_.rank() == 0)
      usleep(5000);  // So that some cancels win.
    const int value = transcript_.digest();
    std::vector<Request> sends;
    for (int peer = 0; peer < world_.size(); ++peer) {
      transcript_.Dawdle();
      if (peer != world_.rank()) sends.push_back(world_.Start(Send(value, peer, tag_)));
    }
    (this->*way)(round / kWays.size() % 2 == 0);
    for (const int got : inbox_) transcript_.See(got);
    WaitAll(sends);
  }

 private:
  void See(const Receipt& got) { transcript_.See(got.source, got.tag, got.bytes, got.cancelled); }
  Request Expect(int& slot) { return world_.Start(Receive(slot, kAnySource, tag_)); }

  std::vector<Request> ExpectAll() {
    std::vector<Request> receives;
    receives.reserve(inbox_.size());
    for (int& slot : inbox_) receives.push_back(Expect(slot));
    return receives;
  }

  void Blocking(bool /*variant*/) {
    for (int& slot : inbox_) See(world_.Run(Receive(slot, kAnySource, tag_)));
  }

  void Probing(bool blocks) {
    for (int& slot : inbox_) {
      std::optional<Receipt> seen;
      if (blocks) seen = world_.Probe(kAnySource, tag_);
      for (; !seen; seen = world_.TryProbe(kAnySource, tag_)) transcript_.See(0);
      See(world_.Run(Receive(slot, seen->source, tag_)));
    }
  }

  void Testing(bool all) {
    std::vector<Request> receives = ExpectAll();
    while (all && !TestAll(receives)) transcript_.See(0);
    for (Request& receive : receives) {
      while (!receive.Test()) transcript_.See(0);
      See(receive.receipt());
    }
  }

  void Choosing(bool blocks) {
    std::vector<Request> receives = ExpectAll();
    receives[0].OnCompletion([this](const Receipt& receipt, const Error*) { See(receipt); });
    std::optional<size_t> first;
    while (!(first = blocks ? WaitAny(receives) : TestAny(receives))) transcript_.See(0);
    transcript_.See(*first);
    for (size_t left = receives.size() - 1; left > 0;) {
      const auto done = blocks ? WaitSome(receives, indices_) : TestSome(receives, indices_);
      transcript_.See(done.size());
      for (const size_t index : done) See(receives[index].receipt());
      left -= done.size();
    }
  }

  void Persistent(bool /*variant*/) {
    int got = 0;
    Request plan = world_.Plan(Receive(got, kAnySource, tag_));
    for (int& slot : inbox_) {
      plan.Start();
      See(plan.Wait());
      slot = got;
    }
  }

  void Cancelling(bool /*variant*/) {
    for (int& slot : inbox_) {
      for (Receipt receipt = {.cancelled = true}; receipt.cancelled; See(receipt)) {
        Request receive = Expect(slot);
        transcript_.Dawdle();
        transcript_.See(world_.TryProbe(kAnySource, tag_ + 1).has_value());
        receive.Cancel();
        receipt = receive.Wait();
      }
    }
  }

  // The first receive matches long before the program asks.
  void Overtaking(bool /*variant*/) {
    Request first = Expect(inbox_[0]);
    for (int& slot : std::span(inbox_).subspan(1)) See(world_.Run(Receive(slot, kAnySource, tag_)));
    int sum = transcript_.digest();
    world_.Run(Allreduce(kInPlace, sum, kSum));
    transcript_.See(sum);
    See(first.Wait());
  }

  void Collective(bool variant) {
    Blocking(variant);
    Communicator half = world_.Split(transcript_.digest() % 2, -world_.rank()).Duplicate();
    int mine = transcript_.digest();
    std::vector<int> all(half.size());
    Request gather = half.Start(Allgather(mine, all));
    while (!gather.Test()) transcript_.See(0);
    Request bcast = world_.Plan(Bcast(mine, 1));
    bcast.Start();
    bcast.Wait();
    transcript_.See(half.rank(), half.size(), all.front(), all.back(), mine);
  }

  Communicator& world_;
  Transcript& transcript_;
  std::vector<int> inbox_;
  std::vector<size_t> indices_;
  int tag_ = 0;
};

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) try {
  const std::string quirk = argc > 3 ? argv[3] : "";
  tutti::Session session(quirk == "threads" ? tutti::Threads::kConcurrent
                                            : tutti::Threads::kOneAtATime);
  tutti::test::Transcript transcript(argv[1], session.world().rank());
  tutti::test::Runner racer(session.world(), transcript);
  if (quirk == "barrier") session.world().Run(tutti::Barrier());
  for (int round = 0; round < std::stoi(argv[2]); ++round) {
    racer.Round(round);
    transcript.EndRound(round);
  }
} catch (const tutti::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
