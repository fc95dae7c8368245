// One rank of a job that hangs, is hindered or is misused: scene_rank SCENE [RANK [WHAT]].
// RANK is the one that the scene singles out, or -1 for all.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/faults/scenes.h"

namespace tutti::test {

void Say(const Communicator& world, const std::string& text) {
  std::printf("rank %d %s\n", world.rank(), text.c_str());
  std::fflush(stdout);
}

namespace {

sigset_t GoSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  return signals;
}

void Introduce(const Communicator& world) { Say(world, "is process " + std::to_string(getpid())); }

// Refuses the kernel's copies from or to other processes, as a container's profile does.
void ForbidSingleCopy(const std::string& what) {
  const uint32_t reading = what.ends_with("write") ? SYS_process_vm_writev : SYS_process_vm_readv;
  const uint32_t writing = what.ends_with("read") ? SYS_process_vm_readv : SYS_process_vm_writev;
  sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, reading, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, writing, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
  };
  const sock_fprog program{std::size(filter), filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0) {
    std::puts("no seccomp");
  }
}

// Small and large messages, one way and both ways. The data differ with `salt`.
void Exchange(Communicator& world, int salt) {
  const int ranks = world.size();
  for (const size_t items : {1, 3000, 1 << 19}) {
    std::vector<int> data(items, world.rank() + salt);
    world.Run(Allreduce(kInPlace, data, kSum));
    const int sum = ranks * (ranks - 1) / 2 + ranks * salt;
    bool right = std::ranges::count(data, sum) == std::ssize(data);
    for (int root = 0; root < ranks; ++root) {
      std::ranges::fill(data, world.rank() + salt);
      world.Run(Bcast(data, root));
      right = right && std::ranges::count(data, root + salt) == std::ssize(data);
    }
    if (!right) Say(world, "got wrong data");
  }
}

// The late rank stays away from the second collective until it gets SIGUSR1.
void PlayLate(Communicator& world, int late) {
  int value = 1;
  int note = 0;
  world.Run(Bcast(value, 0));
  const int next = (late + 1) % world.size();
  Request reply;
  if (world.rank() == next) {
    reply = world.Start(Receive(note, late, 8));
    world.Run(Send(value, late, 7));
  }
  Introduce(world);
  if (world.rank() == late) {
    const sigset_t go = GoSignal();
    for (int signal = 0; sigwait(&go, &signal) != 0;) {
    }
    world.Run(Receive(note, next, 7));
    world.Run(Send(value, next, 8));
  }
  world.Run(Allreduce(kInPlace, value, kSum));
  reply.Wait();
  Say(world, "has the sum " + std::to_string(value));
}

// The odd rank takes two communicators in the other order.
void PlayDeadlock(Communicator& world, int odd) {
  Communicator rows = world.Duplicate();
  rows.SetName("rows");
  (world.rank() == odd ? rows : world).Run(Barrier());
}

void Play(Communicator& world, const std::string& scene, int chosen) {
  int value = 0;
  if (scene == "late") return PlayLate(world, chosen);
  if (scene == "deadlock") return PlayDeadlock(world, chosen);
  if (scene == "mismatches") return PlayMismatches(world);
  if (scene == "overruns") return PlayOverruns(world);
  if (scene == "limits") return PlayLimits(world);
  if (scene == "expectations") {  // Each rank has room for a block that the other does not send.
    const std::vector<size_t> nothing(2);
    const std::vector<size_t> from_other = {world.rank() == 0 ? 0U : 1U,
                                            world.rank() == 0 ? 1U : 0U};
    world.Run(Alltoallv(std::span<const int>(), {nothing}, value, {from_other}));
  }
  Exchange(world, 0);
  Introduce(world);
  for (int round = 1; scene == "endless"; ++round) Exchange(world, round);
  Say(world, "is through");
}

int Main(const std::string& scene, int chosen, const std::string& what) {
  const sigset_t go = GoSignal();
  sigprocmask(SIG_BLOCK, &go, nullptr);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // For gdb.
  const bool hindered = !what.empty() && (chosen < 0 || chosen == std::atoi(getenv("PMI_RANK")));
  if (hindered && !what.starts_with("later")) ForbidSingleCopy(what);
  Session session;
  if (hindered && what.starts_with("later")) ForbidSingleCopy(what);
  Communicator& world = session.world();
  try {
    Play(world, scene, chosen);
    return EXIT_SUCCESS;
  } catch (const Error& error) {
    Say(world, std::string("fails: ") + error.what());
  }
  try {
    world.Run(Barrier());
  } catch (const Error& error) {
    Say(world, std::string("fails again: ") + error.what());
  }
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace tutti::test

int main(int argc, char** argv) try {
  return tutti::test::Main(argv[1], argc > 2 ? std::atoi(argv[2]) : -1, argc > 3 ? argv[3] : "");
} catch (const tutti::Error& error) {
  std::fprintf(stderr, "no session: %s\n", error.what());
  return EXIT_FAILURE;
}
