#include "tests/mpi/random/reduction.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "tests/mpi/random/report.h"

namespace tutti::test {
namespace {

// A user's function learns from the handle where the elements lie. A handle that has been freed
// may come back, and then the later entry holds.
std::multimap<MPI_Datatype, const Layout*> layouts_in_use;
std::mutex layouts_mutex;
const std::thread::id main_thread = std::this_thread::get_id();

bool any_thread_may_reduce = false;

template <uint64_t (*combine)(uint64_t, uint64_t)>
void UserFunction(void* in, void* in_out, int* count, MPI_Datatype* type) {
  const std::lock_guard lock(layouts_mutex);
  if (std::this_thread::get_id() != main_thread && !any_thread_may_reduce) {
    Fail("an operation runs on a thread that is not the program's");
  }
  const auto [first, last] = layouts_in_use.equal_range(*type);
  if (first == last) Fail("an operation got a type that no call has passed");
  const Layout& layout = *std::prev(last)->second;
  layout.ForEach(*count * layout.elements(), [&](int, MPI_Aint offset) {
    auto* right = reinterpret_cast<uint32_t*>(static_cast<char*>(in_out) + offset);
    *right = combine(*reinterpret_cast<uint32_t*>(static_cast<char*>(in) + offset), *right);
  });
}

uint64_t Noise(uint64_t noise) { return noise; }
uint64_t Odd(uint64_t noise) { return noise | 1; }
uint64_t Sum(uint64_t a, uint64_t b) { return a + b; }
uint64_t Product(uint64_t a, uint64_t b) { return a * b; }
uint64_t Xor(uint64_t a, uint64_t b) { return a ^ b; }
uint64_t SumAndSeven(uint64_t a, uint64_t b) { return a + b + 7; }

uint64_t MaxInt(uint64_t a, uint64_t b) {
  return std::max(static_cast<int32_t>(a), static_cast<int32_t>(b));
}

// Each is a map x -> low * x + high, modulo 2^16.
uint64_t Compose(uint64_t a, uint64_t b) {
  return (a * b & 0xffff) | (a * (b >> 16) + (a >> 16)) << 16;
}

// Few values, so that ties occur. The location is the upper half.
uint64_t Located(uint64_t noise) { return noise & 0x0000ffff00000003; }
uint64_t MaxLocated(uint64_t a, uint64_t b) {
  if ((a & 3) == (b & 3)) return std::min(a, b);
  return (a & 3) > (b & 3) ? a : b;
}

template <class Real, class Bits>
struct Whole {
  static Real From(uint64_t bits) { return std::bit_cast<Real>(static_cast<Bits>(bits)); }
  static uint64_t Operand(uint64_t noise) { return std::bit_cast<Bits>(Real(noise % 4096)); }
  static uint64_t Sum(uint64_t a, uint64_t b) { return std::bit_cast<Bits>(From(a) + From(b)); }
  static uint64_t Min(uint64_t a, uint64_t b) { return From(a) < From(b) ? a : b; }
};
using Float = Whole<float, uint32_t>;
using Double = Whole<double, uint64_t>;

}  // namespace

const Operation& DrawOperation(Random& random) {
  static const Element word = {"unsigned", MPI_UNSIGNED, 4};
  static const Operation operations[] = {
      {"MPI_SUM", word, MPI_SUM, Noise, Sum},
      {"MPI_SUM", {"float", MPI_FLOAT, 4}, MPI_SUM, Float::Operand, Float::Sum},
      {"MPI_SUM", {"double", MPI_DOUBLE, 8}, MPI_SUM, Double::Operand, Double::Sum},
      {"MPI_MIN", {"double", MPI_DOUBLE, 8}, MPI_MIN, Double::Operand, Double::Min},
      {"MPI_PROD", {"uint64", MPI_UINT64_T, 8}, MPI_PROD, Odd, Product},
      {"MPI_MAX", {"int", MPI_INT, 4}, MPI_MAX, Noise, MaxInt},
      {"MPI_BXOR", {"byte", MPI_BYTE, 1}, MPI_BXOR, Noise, Xor},
      {"MPI_BXOR", {"short", MPI_SHORT, 2}, MPI_BXOR, Noise, Xor},
      {"MPI_MAXLOC", {"2int", MPI_2INT, 8}, MPI_MAXLOC, Located, MaxLocated},
      {"a commutative operation", word, MPI_OP_NULL, Noise, SumAndSeven, UserFunction<SumAndSeven>},
      {"an ordered operation", word, MPI_OP_NULL, Odd, Compose, UserFunction<Compose>, false},
      {"an ordered operation", word, MPI_OP_NULL, Odd, Compose, UserFunction<Compose>, false},
  };
  return operations[random.Below(std::size(operations))];
}

Reduction::Reduction(const Operation& operation, std::shared_ptr<Layout> layout)
    : op_(operation.predefined),
      created_(operation.function != nullptr),
      layout_(std::move(layout)),
      type_(layout_->type()) {
  if (created_) MPI_Op_create(operation.function, operation.commutes, &op_);
  int level = 0;
  MPI_Query_thread(&level);
  const std::lock_guard lock(layouts_mutex);
#ifndef OPEN_MPI
  // MPICH runs the operations of the calls that are left to it on any thread that drives it.
  any_thread_may_reduce = level == MPI_THREAD_MULTIPLE;
#endif
  layouts_in_use.emplace(type_, layout_.get());
}

Reduction::~Reduction() {
  FreeOp();
  const std::lock_guard lock(layouts_mutex);
  auto entry = layouts_in_use.lower_bound(type_);
  while (entry->second != layout_.get()) ++entry;
  layouts_in_use.erase(entry);
}

void Reduction::FreeOp() {
  if (std::exchange(created_, false)) MPI_Op_free(&op_);
}

}  // namespace tutti::test
