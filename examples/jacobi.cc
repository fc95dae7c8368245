// Heat in a square plate with one hot edge, by Jacobi sweeps. Each rank has a tile, and updates its
// inside while the halo is on its way. Run it with: tutti run -n 4 ./jacobi
#include <tutti/tutti.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int kCells = 48;  // Along each side of the plate.
constexpr double kHot = 100;
constexpr double kTolerance = 0.01;

// A rank's cells, with a frame of one more around them. No neighbour writes to the frame at an edge
// of the plate, so it keeps the boundary values.
struct Tile {
  explicit Tile(const tutti::Communicator& grid)
      : rows(ShareOf(grid, 0)), columns(ShareOf(grid, 1)), cells((rows + 2) * (columns + 2)) {
    // Lower tiles get another first row from their neighbours, before they read it.
    std::fill_n(cells.begin(), columns + 2, kHot);
  }

  static int ShareOf(const tutti::Communicator& grid, int axis) {
    return (kCells + grid.coordinates()[axis]) / grid.shape()[axis];
  }

  double& at(int y, int x) { return cells[y * (columns + 2) + x]; }

  // The rows or columns at this depth from the frame, in the order up, down, left, right.
  std::array<tutti::Datatype::Block, 4> Faces(int depth) {
    const auto offset = [&](int y, int x) -> ptrdiff_t {
      return (&at(y, x) - &at(0, 0)) * sizeof(double);
    };
    const tutti::Datatype& cell = tutti::Datatype::Of<double>();
    const auto row = tutti::Datatype::Vector(1, columns, 0, cell);
    const auto column = tutti::Datatype::Vector(rows, 1, offset(1, 0), cell);
    return {{{offset(depth, 1), 1, row},
             {offset(rows + 1 - depth, 1), 1, row},
             {offset(1, depth), 1, column},
             {offset(1, columns + 1 - depth), 1, column}}};
  }

  tutti::Request PlanHalo(tutti::Communicator& grid) {
    const std::array edges = Faces(1);
    const std::array frame = Faces(0);
    return grid.Plan(tutti::NeighborAlltoallv(cells, {edges}, cells, {frame}));
  }

  int rows;
  int columns;
  std::vector<double> cells;
};

// Returns the largest change.
double Sweep(Tile& old, tutti::Request& halo, Tile& next) {
  double change = 0;
  const auto update = [&](int top, int bottom, int left, int right) {
    for (int y = top; y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) {
        next.at(y, x) =
            (old.at(y - 1, x) + old.at(y + 1, x) + old.at(y, x - 1) + old.at(y, x + 1)) / 4;
        change = std::max(change, std::abs(next.at(y, x) - old.at(y, x)));
      }
    }
  };
  halo.Start();
  update(2, old.rows - 1, 2, old.columns - 1);
  halo.Wait();
  for (const int y : {1, old.rows}) update(y, y, 1, old.columns);
  for (const int x : {1, old.columns}) update(1, old.rows, x, x);
  return change;
}

int main() {
  tutti::Session session;
  tutti::Communicator grid = session.world().OnGrid({{}, {}});
  if (grid.shape()[0] > kCells) {
    std::fprintf(stderr, "%d ranks leave some tiles without cells\n", grid.size());
    return 1;
  }
  std::array tiles = {Tile(grid), Tile(grid)};
  std::array halos = {tiles[0].PlanHalo(grid), tiles[1].PlanHalo(grid)};

  int sweeps = 0;
  for (double change = kHot; change > kTolerance; ++sweeps) {
    change = Sweep(tiles[sweeps % 2], halos[sweeps % 2], tiles[1 - sweeps % 2]);
    grid.Run(tutti::Allreduce(tutti::kInPlace, change, tutti::kMax));
  }

  Tile& last = tiles[sweeps % 2];
  double sum = 0;
  for (int y = 1; y <= last.rows; ++y) {
    for (int x = 1; x <= last.columns; ++x) sum += last.at(y, x);
  }
  grid.Run(tutti::Reduce(tutti::kInPlace, sum, tutti::kSum, 0));
  if (grid.rank() == 0) {
    std::printf("mean temperature %.6f after %d sweeps\n", sum / (kCells * kCells), sweeps);
  }
}
