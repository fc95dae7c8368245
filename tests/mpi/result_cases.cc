// The bits that a collective writes, and those that it leaves alone.

#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <limits>
#include <numeric>

#include "tests/mpi/cases.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tutti::test {
namespace {

// Ranks 0 and 1 add their values in `mode`. They leave it before the sum can be complete.
template <class T>
void CheckSumIn(void (*mode)(), MPI_Datatype type, T first, T second, T expected) {
  for (const int absence : {0, 50'000}) {
    std::vector<T> data(100'000, Rank() == 0 ? first : Rank() == 1 ? second : 0);
    MPI_Request request = MPI_REQUEST_NULL;
    mode();
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), static_cast<int>(data.size()), type, MPI_SUM,
                   MPI_COMM_WORLD, &request);
    std::fesetenv(FE_DFL_ENV);
    usleep(absence);
    Wait(request);
    Check(std::ranges::count(data, expected) == std::ssize(data) &&
          std::fegetround() == FE_TONEAREST);
  }
}

void FloatingPointModeOfTheCall() {
  const auto upward = [] { std::fesetround(FE_UPWARD); };
  CheckSumIn<double>(upward, MPI_DOUBLE, 1, 0x1p-90, 1 + 0x1p-52);
  CheckSumIn<float>([] { std::fesetround(FE_DOWNWARD); }, MPI_FLOAT, 1, -0x1p-90F, 1 - 0x1p-24F);
#ifdef __x86_64__
  CheckSumIn<long double>(upward, MPI_LONG_DOUBLE, 1, 0x1p-90L, 1 + 0x1p-63L);
  constexpr double kSmallest = std::numeric_limits<double>::min();
  CheckSumIn<double>([] { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }, MPI_DOUBLE,
                     1.5 * kSmallest, -kSmallest, 0);
#endif
}

void InPlaceReduceScatterKeepsTheRest() {
  for (const int unit : {1, 300, 70'000}) {
    Ints counts(Size());
    for (int rank = 0; rank < Size(); ++rank) counts[rank] = (rank + 1) * unit;
    Ints data(std::reduce(counts.begin(), counts.end()));
    std::iota(data.begin(), data.end(), 0);
    Ints expected = data;
    const int first = std::reduce(counts.begin(), counts.begin() + Rank());
    for (int i = 0; i < counts[Rank()]; ++i) expected[i] = Size() * (first + i);
    MPI_Reduce_scatter(MPI_IN_PLACE, data.data(), counts.data(), MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    Check(data == expected);
  }
}

}  // namespace

std::vector<Case> ResultCases() {
  return {{"floating-point-mode", FloatingPointModeOfTheCall},
          {"reduce-scatter-tail", InPlaceReduceScatterKeepsTheRest}};
}

}  // namespace tutti::test
