// Ends its session in the way that its argument names: plain, throw, unwind or outlive.
#include <tutti/tutti.h>

#include <iostream>
#include <optional>
#include <string_view>
#include <vector>

namespace {

void OutliveTheSession() {
  std::optional<tutti::Session> session(std::in_place);
  std::vector<int, tutti::Allocator<int>> data(100000, 1, *session);
  {
    tutti::Communicator duplicate = session->world().Duplicate();
    tutti::Request sum = duplicate.Start(tutti::Allreduce(tutti::kInPlace, data, tutti::kSum));
    session.reset();
    sum.Wait();
  }
  data.resize(2 * data.size(), data.back());
  std::cout << data.back() << std::endl;
}

}  // namespace

int main(int /*argc*/, char** argv) try {
  const std::string_view ending = argv[1];
  if (ending == "outlive") {
    OutliveTheSession();
    return 0;
  }
  tutti::Session session;
  if (ending == "throw" && session.world().rank() == 1) throw ending;
  if (ending == "unwind") {
    // Rank 0 would join the barrier after a message that rank 1 never gets to send.
    int word = 0;
    if (session.world().rank() == 0) session.world().Run(tutti::Receive(word, 1));
    const tutti::Request barrier = session.world().Start(tutti::Barrier());
    throw ending;
  }
  session.world().Run(tutti::Barrier());
} catch (const tutti::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
} catch (std::string_view) {
  return 0;  // So it is not the launcher that ends the others.
}
