// A library that uses Tutti on its caller's MPI_Comm, and a caller that knows only MPI.
// Run it with: mpirun -n 4 ./library
#include <mpi.h>
#include <tutti/tutti.h>
#include <tutti/tutti_mpi.h>

#include <array>
#include <iostream>
#include <numeric>
#include <span>
#include <vector>

// The library. Making and destroying an object are collective over `comm`.
class Statistics {
 public:
  explicit Statistics(MPI_Comm comm) : session_(tutti::MpiBootstrap(comm)) {}

  // Of all ranks' samples.
  double Mean(std::span<const double> samples) {
    std::array sum_and_count = {std::reduce(samples.begin(), samples.end()),
                                static_cast<double>(samples.size())};
    session_.world().Run(tutti::Allreduce(tutti::kInPlace, sum_and_count, tutti::kSum));
    return sum_and_count[0] / sum_and_count[1];
  }

 private:
  tutti::Session session_;
};

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm same_parity;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &same_parity);
  {
    Statistics all(MPI_COMM_WORLD);
    Statistics half(same_parity);
    const std::vector<double> samples(100, rank * rank);
    const double mean = all.Mean(samples);
    const double mean_of_half = half.Mean(samples);
    if (rank == 0) std::cout << "mean " << mean << ", of the even ranks " << mean_of_half << '\n';
  }
  MPI_Comm_free(&same_parity);
  MPI_Finalize();
}
