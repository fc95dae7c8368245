#include "tests/coll/ml/trial.h"

#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace tutti::test {
namespace {

using core::Collective;
using enum core::Collective;
using Arrangement = GuardedBuffer::Arrangement;

bool Scatters(Collective c) { return c == kScatter || c == kScatterv; }
bool Gathers(Collective c) { return c == kGather || c == kGatherv; }
bool IsAlltoall(Collective c) { return c == kAlltoall || c == kAlltoallv; }
bool ScattersResult(Collective c) { return c == kReduceScatter || c == kReduceScatterBlock; }
bool Varies(Collective c) {
  return c == kReduceScatter || c == kGatherv || c == kScatterv || c == kAllgatherv ||
         c == kAlltoallv;
}

core::Ref<core::Operation> OperationFor(const Content& content,
                                        std::shared_ptr<const TypeModel> model) {
  if (content.operation != core::Operator::kUser) {
    return core::Ref(&core::Operation::Of(content.operation));
  }
  return core::Operation::User(
      [&content, model = std::move(model)](const void* left, void* right, size_t count) {
        Bytes result = model->Read(right, count);
        content.combine(model->Read(left, count).data(), result.data(), count * model->elements());
        model->Write(result, right, count);
      },
      content.commutative);
}

}  // namespace

Case RandomCase(Collective collective, int ranks, Dice& dice) {
  return {.collective = collective,
          .root = core::IsRooted(collective) ? static_cast<int>(dice.Below(ranks)) : 0,
          .content = &dice.Pick(Contents()),
          .spread =
              dice.OneIn(4) ? Spread::kDense : static_cast<Spread>(dice.Below(kSpreadNames.size())),
          .in_place = collective > kBcast && dice.OneIn(3),
          .seed = dice.Next()};
}

std::string Describe(const Case& test_case) {
  return absl::StrCat(core::NameOf(test_case.collective), " root=", test_case.root,
                      " elements=", test_case.elements, " of ", test_case.content->name, " ",
                      kSpreadNames[static_cast<size_t>(test_case.spread)],
                      test_case.in_place ? " in-place" : "");
}

Trial::Trial(const Case& test_case, int rank, int ranks, core::SharedHeap* heap)
    : case_(test_case),
      rank_(rank),
      ranks_(ranks),
      heap_(heap),
      call_{.collective = case_.collective, .root = case_.root, .name = "test"} {
  if (case_.collective == kBarrier) return;
  if (case_.collective == kBcast) {
    receive_ = OneBlock(case_.elements, false);
    call_.receive = receive_.buffer();
    return;
  }
  call_.in_place = case_.in_place && (!core::IsRooted(case_.collective) || rank_ == case_.root);
  if (core::Reduces(case_.collective)) {
    PrepareReduction();
  } else {
    PrepareExchange();
  }
}

void Trial::PrepareReduction() {
  const int shares = ScattersResult(case_.collective) ? ranks_ : 1;
  size_t common = 0;
  for (int share = 0; share < shares; ++share) common = std::gcd(common, ElementsBetween(0, share));
  const auto model = ModelFor(common, 0);
  std::vector<GuardedBuffer::Part> input;
  input.reserve(shares);
  for (int share = 0; share < shares; ++share) {
    input.push_back({model, model->ItemsFor(ElementsBetween(0, share))});
  }
  const GuardedBuffer::Part result = input[shares == 1 ? 0 : rank_];
  GuardedBuffer& source = call_.in_place ? receive_ : send_;
  source = GuardedBuffer(std::move(input), Arrangement::kEndToEnd, HeapFor(true));
  if (!call_.in_place && (case_.collective != kReduce || rank_ == case_.root)) {
    receive_ = GuardedBuffer({result}, Arrangement::kEndToEnd, HeapFor(false));
  }
  operation_ = OperationFor(*case_.content, model);
  call_.operation = operation_.get();
  call_.send.base = send_.buffer().base;
  call_.receive = {.base = receive_.buffer().base, .count = result.count, .type = &model->type()};
  if (case_.collective == kReduceScatter) call_.receive.blocks = source.blocks();
}

void Trial::PrepareExchange() {
  const bool is_root = rank_ == case_.root;
  if (Scatters(case_.collective)) {
    if (is_root) send_ = AllBlocks(true);
    if (!call_.in_place) receive_ = OneBlock(ElementsBetween(case_.root, rank_), false);
  } else {
    if (is_root || !Gathers(case_.collective)) receive_ = AllBlocks(false);
    if (!call_.in_place) {
      send_ = IsAlltoall(case_.collective) ? AllBlocks(true)
                                           : OneBlock(ElementsBetween(rank_, case_.root), true);
    }
  }
  call_.send = send_.buffer();
  call_.receive = receive_.buffer();
}

GuardedBuffer Trial::OneBlock(size_t elements, bool sends) const {
  const auto model = ModelFor(elements, sends ? 1 : 2);
  return {{{model, model->ItemsFor(elements)}}, Arrangement::kEndToEnd, HeapFor(sends)};
}

GuardedBuffer Trial::AllBlocks(bool sends) const {
  const bool varies = Varies(case_.collective);
  std::vector<GuardedBuffer::Part> parts;
  parts.reserve(ranks_);
  for (int peer = 0; peer < ranks_; ++peer) {
    const size_t elements = sends ? ElementsBetween(rank_, peer) : ElementsBetween(peer, rank_);
    const auto model =
        varies || peer == 0 ? ModelFor(elements, Mix(peer, sends ? 1 : 2)) : parts[0].model;
    parts.push_back({model, model->ItemsFor(elements)});
  }
  return {std::move(parts), varies ? Arrangement::kApart : Arrangement::kEndToEnd, HeapFor(sends)};
}

std::shared_ptr<const TypeModel> Trial::ModelFor(size_t elements, uint64_t salt) const {
  // A user's operation works on whole items, so those are the same on all ranks.
  const bool alike =
      core::Reduces(case_.collective) && case_.content->operation == core::Operator::kUser;
  Dice dice(Mix(Mix(case_.seed, salt), alike ? 0 : rank_));
  const Spread spread = case_.spread == Spread::kMixed
                            ? static_cast<Spread>(dice.Below(static_cast<size_t>(Spread::kMixed)))
                            : case_.spread;
  return std::make_shared<TypeModel>(TypeModel::For(*case_.content, elements, spread, dice.Next()));
}

// No buffer of a case is shared, or all are, or some.
core::SharedHeap* Trial::HeapFor(bool sends) const {
  const uint64_t habit = Mix(case_.seed, 'h') % 4;
  const bool shared =
      habit == 3 ? Mix(case_.seed, 2 * rank_ + (sends ? 1 : 0)) % 2 == 0 : habit == 2;
  return shared ? heap_ : nullptr;
}

void Trial::Refill() {
  ++round_;
  if (case_.collective == kBcast && rank_ == case_.root) receive_.Fill(0, DataBetween(rank_, 0));
  const bool from_receive = call_.in_place && !Scatters(case_.collective);
  if (from_receive && !core::Reduces(case_.collective) && !IsAlltoall(case_.collective)) {
    return receive_.Fill(rank_, DataBetween(rank_, 0));
  }
  GuardedBuffer& source = from_receive ? receive_ : send_;
  for (size_t part = 0; part < source.parts(); ++part) {
    source.Fill(part, DataBetween(rank_, static_cast<int>(part)));
  }
}

std::string Trial::Verdict() {
  if (receive_.parts() != 0) {
    if (core::Reduces(case_.collective)) {
      ExpectReduction();
    } else {
      ExpectExchange();
    }
  }
  std::string verdict;
  if (const std::string wrong = send_.Difference(); !wrong.empty()) verdict = "sent: " + wrong;
  if (const std::string wrong = receive_.Difference(); !wrong.empty()) verdict = "got: " + wrong;
  // A peer that still needed these buffers would now get the wrong data.
  send_.Clear();
  receive_.Clear();
  return verdict;
}

void Trial::ExpectReduction() {
  if (ScattersResult(case_.collective)) {
    // In place, what follows the result is unspecified.
    for (size_t part = 0; part < receive_.parts(); ++part) receive_.Accept(part);
    return receive_.Expect(0, Reduction(ranks_, rank_));
  }
  int senders = ranks_;
  if (case_.collective == kScan) senders = rank_ + 1;
  if (case_.collective == kExscan) senders = rank_;
  if (senders > 0) receive_.Expect(0, Reduction(senders, 0));
}

void Trial::ExpectExchange() {
  if (case_.collective == kBcast) return receive_.Expect(0, DataBetween(case_.root, 0));
  if (Scatters(case_.collective)) return receive_.Expect(0, DataBetween(case_.root, rank_));
  for (int sender = 0; sender < ranks_; ++sender) {
    receive_.Expect(sender, DataBetween(sender, IsAlltoall(case_.collective) ? rank_ : 0));
  }
}

size_t Trial::ElementsBetween(int sender, int receiver) const {
  if (!Varies(case_.collective)) return case_.elements;
  uint64_t key =
      case_.collective == kGatherv || case_.collective == kAllgatherv ? sender : receiver;
  if (case_.collective == kAlltoallv) {
    key = case_.in_place ? Mix(sender + receiver, sender ^ receiver) : Mix(sender, receiver);
  }
  Dice dice(Mix(case_.seed, key));
  if (dice.OneIn(5)) return 0;
  return dice.OneIn(2) ? case_.elements : dice.Below(case_.elements + 1);
}

// Where all receivers get the same, `receiver` is 0.
Bytes Trial::DataBetween(int sender, int receiver) const {
  const size_t elements = ElementsBetween(sender, receiver);
  Bytes packed(elements * case_.content->packed_bytes());
  case_.content->generate(Mix(Mix(case_.seed, round_), Mix(sender, receiver)), packed.data(),
                          elements);
  return packed;
}

// Over the first `senders` ranks, in their order.
Bytes Trial::Reduction(int senders, int receiver) const {
  Bytes result = DataBetween(senders - 1, receiver);
  for (int sender = senders - 2; sender >= 0; --sender) {
    case_.content->combine(DataBetween(sender, receiver).data(), result.data(),
                           ElementsBetween(sender, receiver));
  }
  return result;
}

}  // namespace tutti::test
