// What loading UCX does to a process. Each load happens in a child of its own.

#include "transport/ucx/library.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "gtest/gtest.h"
#include "transport/ucx/fabric.h"
#include "transport/ucx/user_config.h"

namespace tutti::core {
namespace {

bool LoadsWithoutATrace() {
  const auto code_of = [](auto* function) {
    return std::string(reinterpret_cast<const char*>(function), 16);
  };
  const auto state = [&] {
    std::string all = code_of(munmap) + code_of(madvise) + code_of(mmap);
    for (int number = 1; number < SIGRTMIN; ++number) {
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      all += std::to_string(reinterpret_cast<uintptr_t>(action.sa_handler));
    }
    for (char** variable = environ; *variable != nullptr; ++variable) all += *variable;
    return all;
  };
  const std::string before = state();
  return LoadUcx().ok() && !UcxHearsOfUnmaps() && state() == before;
}

TEST(UcxLibrary, LeavesHooksHandlersAndTheEnvironmentAlone) {
  EXPECT_EXIT(_exit(LoadsWithoutATrace()), testing::ExitedWithCode(1), "");
}

TEST(UcxLibrary, HearsOfUnmapsOnlyWhileSomebodyTellsIt) {
  const auto hears = [](const char* hook_mode) {
    setenv("UCX_MEM_MMAP_HOOK_MODE", hook_mode, 1);
    void* library = dlopen("libucp.so.0", RTLD_NOW);
    // Open MPI promises this as it opens its UCX component, and keeps it only if it selects that.
    using Promise = decltype(&ucm_set_external_event);
    reinterpret_cast<Promise>(dlsym(library, "ucm_set_external_event"))(UCM_EVENT_VM_UNMAPPED);
    return LoadUcx().ok() && UcxHearsOfUnmaps();
  };
  EXPECT_EXIT(_exit(hears("none")), testing::ExitedWithCode(0), "");
#ifndef __SANITIZE_ADDRESS__  // It takes those functions for itself.
  EXPECT_EXIT(_exit(hears("bistro")), testing::ExitedWithCode(1), "");
#endif
}

TEST(UcxSettings, ComeFromTheEnvironmentOrASitesFile) {
  const auto reads = [] {
    std::ofstream(testing::TempDir() + "ucx.conf")
        << "# UCX_RNDV_THRESH=1\r\nUCX_MAX_RMA_RAILS = 2\r\nUCX_TLS=sm\n";
    setenv("UCX_CONFIG_DIR", testing::TempDir().c_str(), 1);
    setenv("UCX_TLS", "tcp", 1);
    return LoadUcx().ok() && UserSetting("MAX_RMA_RAILS") == "2" && UserSetting("TLS") == "tcp" &&
           !IsSetByUser("RNDV_THRESH");
  };
  EXPECT_EXIT(_exit(reads()), testing::ExitedWithCode(1), "");
}

TEST(Fabric, TheJobUsesOnlyWhatEveryRankHas) {
  const std::string tcp = Fabric{.tcp = true}.Encode();
  const std::string verbs =
      Fabric{.tcp = true, .rdma = true, .caches_registrations = true}.Encode();
  EXPECT_TRUE(AgreeOnFabric(std::array{tcp, tcp})->tcp_alone);
  EXPECT_TRUE(AgreeOnFabric(std::array{verbs, verbs})->rdma);
  EXPECT_FALSE(AgreeOnFabric(std::array{verbs, Fabric{.rdma = true}.Encode()})->rdma);
  const JobFabric mixed = *AgreeOnFabric(std::array{tcp, verbs});
  EXPECT_FALSE(mixed.tcp_alone || mixed.rdma);
  EXPECT_FALSE(
      AgreeOnFabric(std::array{tcp, Fabric{.tcp = true, .tcp_segment = "8k"}.Encode()}).ok());
}

}  // namespace
}  // namespace tutti::core
