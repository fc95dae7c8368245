// Sums a vector over all ranks. Run it with: tutti run -n 4 ./allreduce
#include <tutti/tutti.h>

#include <iostream>
#include <vector>

int main() {
  tutti::Session session;
  tutti::Communicator& world = session.world();

  const std::vector<double> mine(1000, world.rank() + 1);
  std::vector<double> total(mine.size());

  tutti::Request sum = world.Start(tutti::Allreduce(mine, total, tutti::kSum));
  // The sum goes on in the background, while this rank is free to compute.
  sum.Wait();

  if (world.rank() == 0) std::cout << "1 + ... + " << world.size() << " = " << total[0] << '\n';
}
