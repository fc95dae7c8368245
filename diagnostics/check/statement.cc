#include "diagnostics/check/statement.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/hash.h"
#include "base/ranges.h"
#include "coll/ml/call/neighborhood.h"
#include "diagnostics/wording.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxValuesNamed = 4;

Signature SignatureOf(size_t count, const Datatype* type) {
  if (type == nullptr || count * type->size() == 0) return {};
  return {count * type->size(), type->Signature(count), static_cast<uint64_t>(type->element())};
}

Signature SignatureOf(const Buffer& buffer) { return SignatureOf(buffer.count, buffer.type); }

Signature SignatureOf(const Buffer& buffer, int block) {
  if (buffer.blocks.empty()) return SignatureOf(buffer);
  return SignatureOf(buffer.blocks[block].count, buffer.blocks[block].type);
}

bool IsPlainBytes(const Signature& signature) {
  return signature.element == static_cast<uint64_t>(Element::kByte);
}

std::string Name(const Signature& signature) {
  const auto element =
      static_cast<Element>(std::min<uint64_t>(signature.element, kElementKinds - 1));
  const std::string data = NameData(signature.bytes, element);
  if (element != Element::kMixed) return data;
  return absl::StrCat(data, " (signature ", absl::Hex(signature.hash & 0xffffffff), ")");
}

// What `rank` sends to `peer` in a v form, and what it expects from it.
std::pair<Signature, Signature> Between(const Call& call, int rank, int peer) {
  if (call.in_place && peer == rank) return {};
  if (Reduces(call.collective)) {
    return {SignatureOf(call.receive, peer), SignatureOf(call.receive, rank)};
  }
  const auto flows = [&](int from, int to) {
    return Contributes(call.collective, from, call.root) &&
           GetsResult(call.collective, to, call.root);
  };
  const Signature sent = call.in_place && !IsRooted(call.collective)
                             ? SignatureOf(call.receive, call.sends_one_block() ? rank : peer)
                             : SignatureOf(call.send, peer);
  return {flows(rank, peer) ? sent : Signature{},
          flows(peer, rank) ? SignatureOf(call.receive, peer) : Signature{}};
}

// The blocks between two neighbours count as one.
void AddBlock(Signature& total, const Buffer& buffer, int block) {
  const Signature more = SignatureOf(buffer, block);
  if (more.bytes == 0) return;
  if (total.bytes == 0 || IsPlainBytes(more)) {
    total.element = more.element;
  } else if (total.element != more.element && !IsPlainBytes(total)) {
    total.element = static_cast<uint64_t>(Element::kMixed);
  }
  total.bytes += more.bytes;
  total.hash = HashCombine(total.hash, more.hash);
}

Traffic TrafficOnEdges(const Call& call, int rank, int ranks) {
  Traffic traffic = {std::vector<Signature>(ranks), std::vector<Signature>(ranks)};
  for (const auto [peer, block] : call.neighbors->outgoing)
    AddBlock(traffic.sent[peer], call.send, block);
  for (const auto [peer, block] : call.neighbors->incoming)
    AddBlock(traffic.expected[peer], call.receive, block);
  for (const auto [from, to] : call.neighbors->to_self) {
    AddBlock(traffic.sent[rank], call.send, from);
    AddBlock(traffic.expected[rank], call.receive, to);
  }
  return traffic;
}

template <size_t kSize>
void Store(std::string_view text, std::array<char, kSize>& field) {
  text.copy(field.data(), kSize);
}

template <size_t kSize>
std::string Load(const std::array<char, kSize>& field) {
  return {field.data(), strnlen(field.data(), kSize)};
}

std::string_view NameOperation(const Operation& operation) {
  if (operation.kind() != Operator::kUser) return NameOf(operation.kind());
  return operation.commutative() ? "a commutative user operation" : "an ordered user operation";
}

uint64_t HashEdge(int sender, int receiver, uint64_t content) {
  return HashCombine(HashCombine(sender, receiver), content);
}

// Names the ranks that passed each value, the fewest first. Empty if there is only one value.
template <class ValueOf>
std::string Compare(const char* argument, std::span<const Statement> statements, ValueOf value_of) {
  std::map<std::string, std::vector<int>> ranks_by_value;
  for (int rank = 0; rank < std::ssize(statements); ++rank) {
    ranks_by_value[value_of(statements[rank])].push_back(rank);
  }
  if (ranks_by_value.size() == 1) return "";
  std::vector<std::pair<std::string, std::vector<int>>> groups(ranks_by_value.begin(),
                                                               ranks_by_value.end());
  std::ranges::sort(groups, {}, [](const auto& group) {
    return std::pair(group.second.size(), group.second.front());
  });
  std::vector<std::string> clauses;
  for (const auto& [value, ranks] : groups)
    clauses.push_back(NameRanks(ranks) + " passed " + value);
  if (clauses.size() > kMaxValuesNamed) {
    clauses.resize(kMaxValuesNamed);
    clauses.push_back(absl::StrCat("and there are ", groups.size(), " values in all"));
  }
  return absl::StrCat(argument, ": ", absl::StrJoin(clauses, ", "));
}

std::string CompareSignatures(std::span<const Statement> statements) {
  const auto typed = std::ranges::find_if_not(statements, IsPlainBytes, &Statement::signature);
  const Signature& model = (typed != statements.end() ? *typed : statements.front()).signature;
  const auto matches = [&](const Statement& s) { return s.signature.Matches(model); };
  if (std::ranges::all_of(statements, matches)) return "";
  return Compare("type signature", statements,
                 [](const Statement& s) { return Name(s.signature); });
}

std::string FirstDispute(std::span<const Statement> statements) {
  for (int rank = 0; rank < std::ssize(statements); ++rank) {
    const Mismatch& mismatch = statements[rank].mismatch;
    if (mismatch.sender < 0) continue;
    return absl::StrCat("type signature: rank ", mismatch.sender, " passed ", Name(mismatch.sent),
                        " to send, rank ", rank, " passed ", Name(mismatch.expected),
                        " to receive it");
  }
  return "";
}

}  // namespace

bool Signature::Matches(const Signature& other) const {
  return bytes == other.bytes && (hash == other.hash || IsPlainBytes(*this) || IsPlainBytes(other));
}

Statement StatementOf(const Call& call, int rank) {
  Statement statement;
  std::string_view name = call.name;
  if (name.ends_with("_c")) name.remove_suffix(2);  // MPI's large-count form of the same call.
  Store(name, statement.call);
  if (Reduces(call.collective)) Store(NameOperation(*call.operation), statement.operation);
  if (IsRooted(call.collective)) statement.root = call.root;
  if (HasUnequalBlocks(call.collective)) return statement;

  const Signature sent = SignatureOf(call.send);
  statement.signature = call.receive.type != nullptr ? SignatureOf(call.receive) : sent;
  if (call.send.type != nullptr && !Reduces(call.collective) &&
      !sent.Matches(statement.signature)) {
    statement.mismatch = {rank, sent, statement.signature};
  }
  return statement;
}

Traffic TrafficOf(const Call& call, int rank, int ranks) {
  if (IsNeighborhood(call.collective)) return TrafficOnEdges(call, rank, ranks);
  Traffic traffic;
  for (int peer = 0; HasUnequalBlocks(call.collective) && peer < ranks; ++peer) {
    const auto [sent, expected] = Between(call, rank, peer);
    traffic.sent.push_back(sent);
    traffic.expected.push_back(expected);
  }
  return traffic;
}

// A sender adds the hash of each block and its receiver takes it away. Likewise, each rank
// "sends" its statement to the next.
Balances BalancesOf(const Statement& statement, const Traffic& traffic, int rank, int ranks) {
  const uint64_t stated = HashText({reinterpret_cast<const char*>(&statement), sizeof statement});
  Balances balances{HashEdge(rank, (rank + 1) % ranks, stated) -
                    HashEdge((rank + ranks - 1) % ranks, rank, stated)};
  if (statement.mismatch.sender >= 0) balances[0] += stated;  // A lone rank has no other witness.
  for (int peer = 0; peer < std::ssize(traffic.sent); ++peer) {
    balances[1] += HashEdge(rank, peer, traffic.sent[peer].hash) -
                   HashEdge(peer, rank, traffic.expected[peer].hash);
  }
  return balances;
}

std::string FindMismatch(std::span<const Statement> statements) {
  for (const std::string& mismatch : {
           Compare("call", statements, [](const Statement& s) { return Load(s.call); }),
           Compare("root", statements, [](const Statement& s) { return absl::StrCat(s.root); }),
           Compare("operation", statements, [](const Statement& s) { return Load(s.operation); }),
           CompareSignatures(statements),
           FirstDispute(statements),
       }) {
    if (!mismatch.empty()) return mismatch;
  }
  return "";
}

}  // namespace tutti::core
