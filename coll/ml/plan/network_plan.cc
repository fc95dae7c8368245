#include "coll/ml/plan/network_plan.h"

#include <algorithm>
#include <cmath>

#include "coll/ml/plan/host_grid.h"
#include "transport/board.h"

namespace tutti::core {
namespace {

using enum Collective;

// A round also takes a pass within the host, and the software of one send and one receive.
constexpr double kRoundMicros = 0.5;
constexpr double kLaneMicrosPerMessage = 0.2;
// A few pieces then fit a board together, and a piece's copies take ten times its passes.
constexpr size_t kPieceBytes = 128 << 10;
// Besides the rounds, a piece has up to two steps that reduce within the host, and one to deliver.
constexpr int kMaxRounds = Board::kSteps - 3;
constexpr int kMaxGroups = 32;

int RoundsFor(int hosts, int radix) {
  int rounds = 0;
  for (int64_t reach = 1; reach < hosts; reach *= radix) ++rounds;
  return rounds;
}

int RadixFor(int hosts, int rounds) {
  int radix = std::max(2, static_cast<int>(std::pow(hosts, 1.0 / rounds)) - 1);
  while (RoundsFor(hosts, radix) > rounds) ++radix;
  return radix;
}

int Clamp(size_t wanted, int most) {
  return static_cast<int>(std::clamp<size_t>(wanted, 1, std::max(most, 1)));
}

class Planner {
 public:
  Planner(Collective collective, size_t bytes, const Shape& shape, const Link& link)
      : collective_(collective), shape_(shape), link_(link), total_(bytes) {
    if (has_blocks()) total_ *= shape.ranks;
    piece_ = std::clamp<size_t>(total_, 1, PieceBytes());
  }

  NetworkPlan Plan(int radix, bool in_order) const {
    NetworkPlan best = {.micros = HUGE_VAL};
    if (collective_ == kAlltoall ||
        (HasUnequalBlocks(collective_) && !IsSelectedBySize(collective_))) {
      best = Exchange();
    } else {
      for (int rounds = 1; rounds <= kMaxRounds; ++rounds) {
        for (const bool splits : {false, true}) {
          const int most = MostRounds(splits, in_order);
          if (rounds > most || (has_blocks() && !splits)) continue;
          const int width = radix == 0 ? RadixFor(shape_.hosts, rounds)
                                       : std::max(radix, RadixFor(shape_.hosts, most));
          // A slightly wider round may divide the hosts evenly.
          for (int wider = width; wider <= (radix == 0 ? width + width / 3 : width); ++wider) {
            const NetworkPlan plan = InRounds(std::min(wider, std::max(shape_.hosts, 2)), splits);
            if (plan.micros < best.micros) best = plan;
          }
        }
      }
    }
    best.piece_bytes = PieceBytes();
    return best;
  }

 private:
  bool has_blocks() const {
    return std::max(TraitsOf(collective_).input, TraitsOf(collective_).output) > Holds::kOneBlock;
  }
  bool scans() const { return collective_ == kScan || collective_ == kExscan; }
  bool has_one_end() const { return collective_ == kGather || collective_ == kScatter; }

  // On the way down distant hosts meet first, and a root's segments start after it.
  int MostRounds(bool splits, bool in_order) const {
    if (splits && in_order && !scans()) return IsRooted(collective_) ? 0 : 1;
    return splits && !has_blocks() ? kMaxRounds / 2 : kMaxRounds;
  }

  // Two pieces' posts fit a board together, and a message is worth its gap several times over.
  size_t PieceBytes() const {
    const size_t for_messages = 4 * link_.message_bytes() * shape_.hosts;
    switch (collective_) {
      case kGather:
      case kScatter:
        return shape_.hosts == 1 && collective_ == kGather ? kPieceBytes / 4 * shape_.ranks
                                                           : kPieceBytes * shape_.hosts;
      case kAllgather:
      case kAllgatherv:
        return shape_.hosts == 1
                   ? kPieceBytes / 4 * shape_.ranks
                   : std::clamp(for_messages, kPieceBytes,
                                kPieceBytes * Clamp(shape_.crowded ? 1 : shape_.fewest_on_a_host,
                                                    kMaxGroups));
      case kAlltoall:  // A lane posts for all the ranks that are none.
        return 2 * kPieceBytes /
               Clamp(shape_.hosts == 1 ? 1 : shape_.ranks_per_host() / LanesToAll(), shape_.ranks);
      default:
        // Each pass takes a turn on a core. But a lane's operands should stay in its cache.
        if (shape_.crowded && (shape_.hosts == 1 || !Reduces(collective_))) return 2 * kPieceBytes;
        // A rank may read a post of each member, which should be a page or two.
        const size_t for_posts = std::min(total_ / 4, 2 * kPassBytes * shape_.ranks_per_host());
        if (shape_.hosts == 1) return std::clamp(for_posts, kPieceBytes, 4 * kPieceBytes);
        return std::clamp(std::max(for_messages, for_posts), kPieceBytes, 2 * kPieceBytes);
    }
  }

  int LanesToAll() const {
    return std::min(shape_.hosts, shape_.ranks_per_host()) *
           std::max(shape_.fewest_on_a_host / shape_.hosts, 1);
  }

  // On a link that other teams use too, or for lanes that cannot keep up with it.
  double MessageMicros(double bytes, int lanes) const {
    return std::max(shape_.teams_per_link * std::max(link_.gap_us, bytes / link_.bytes_per_us),
                    kLaneMicrosPerMessage / lanes);
  }

  NetworkPlan InRounds(int radix, bool splits) const {
    const int rounds = RoundsFor(shape_.hosts, radix);
    NetworkPlan plan = {.radix = radix, .splits = splits, .crossings = rounds};
    const size_t message = std::max<size_t>(link_.message_bytes(), 1);
    if (scans() || shape_.crowded || (has_one_end() && piece_ > kPassBytes)) {
      // One lane: a prefix is in one place, crowded ranks take turns, and a root's blocks would
      // take longer to pass on than to send.
    } else if (splits) {
      plan.slices =
          Clamp(rounds == 1 ? piece_ / radix / message : 1, shape_.fewest_on_a_host / radix);
      plan.groups = plan.slices > 1 ? radix : std::min(radix, kMaxGroups);
    } else {
      // All ranks read each group's result, so there are only as many as it takes to fill the link.
      const auto enough = static_cast<int>(std::ceil(2 * kLaneMicrosPerMessage / link_.gap_us));
      plan.slices = Clamp(piece_ / message, shape_.fewest_on_a_host);
      plan.groups =
          Clamp(enough / plan.slices, std::min(radix, shape_.fewest_on_a_host / plan.slices));
    }
    plan.spreads_lanes = piece_ >= 4 * message * plan.groups || plan.slices > 1;

    const int lanes = std::min(plan.groups, shape_.ranks_per_host());
    auto bytes = static_cast<double>(piece_);
    double on_link = 0;
    for (int hosts = shape_.hosts; hosts > 1;) {
      const int runs = Partition({0, hosts}, radix).size();
      // One host of a short run also stands in for the one that it lacks.
      const int messages = runs - 1 + (splits || IsRooted(collective_) ? 0 : hosts % runs);
      if (splits) bytes /= runs;
      on_link += messages * MessageMicros(bytes, lanes);
      hosts = (hosts + runs - 1) / runs;
    }
    if (splits && scans()) {
      // A piece is stored and forwarded at each level of the tree, on the way up and down.
      plan.crossings = 2 * RoundsFor(shape_.hosts + 1, 2) - 2;
      on_link = MessageMicros(static_cast<double>(piece_), 1) * (3 + plan.crossings / Pieces());
    } else if (splits && !has_blocks()) {
      plan.crossings *= 2;
      // With a root, the two halves use different links, and overlap once there are several pieces.
      on_link *= IsRooted(collective_) ? 1 + 1 / Pieces() : 2;
    }
    plan.micros = plan.crossings * (link_.latency_us + kRoundMicros) + Pieces() * on_link;
    return plan;
  }

  // Every host has something of its own for each other one.
  NetworkPlan Exchange() const {
    const size_t local = shape_.ranks_per_host();
    const size_t message = std::max<size_t>(link_.message_bytes(), 1);
    // A v form is taken to have one word for each rank.
    const size_t per_pair = (collective_ == kAlltoall ? piece_ / shape_.ranks : sizeof(double)) *
                            local * (IsRooted(collective_) ? 1 : local);
    NetworkPlan plan = {.radix = shape_.hosts,
                        .splits = true,
                        .groups = shape_.hosts,
                        .slices = Clamp(IsRooted(collective_) ? 1 : 2 * per_pair / message,
                                        shape_.fewest_on_a_host / shape_.hosts),
                        .spreads_lanes = !IsRooted(collective_),
                        .crossings = 1};
    const size_t lanes = std::min<size_t>(shape_.hosts, local) * plan.slices;
    const size_t blocks_in_a_post = shape_.hosts == 1       ? (collective_ == kGatherv ? 1 : local)
                                    : IsRooted(collective_) ? shape_.ranks
                                                            : shape_.ranks * local / lanes;
    plan.merged_bytes = std::min(2 * kPieceBytes / blocks_in_a_post,
                                 shape_.hosts == 1 ? Board::kBlockBytes : message);
    plan.micros = link_.latency_us + kRoundMicros +
                  Pieces() * (shape_.hosts - 1) *
                      MessageMicros(static_cast<double>(per_pair), static_cast<int>(lanes));
    return plan;
  }

  double Pieces() const {
    return std::max(static_cast<double>(total_) / static_cast<double>(piece_), 1.0);
  }

  Collective collective_;
  Shape shape_;
  Link link_;
  size_t total_;  // Of the message, or of all ranks' blocks.
  size_t piece_;
};

}  // namespace

NetworkPlan PlanNetwork(Collective collective, size_t bytes, const Shape& shape, const Link& link,
                        int radix, bool in_order) {
  return Planner(collective, bytes, shape, link).Plan(radix, in_order);
}

}  // namespace tutti::core
