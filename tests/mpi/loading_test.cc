// However the MPI and other libraries came into the process.

#include <sys/prctl.h>

#include "tests/mpi/drop_in.h"

namespace tutti::test {
namespace {

// A C program that is linked with no MPI.
std::string BuildPlain(const std::string& name, const std::string& source, Words options = {}) {
  const std::string path = testing::TempDir() + "/" + name;
  options.insert(options.begin(), {"cc", "-o", path, "-xc", "-", "-xnone"});
  const Outcome outcome = RunCommand({.words = options, .input = source});
  EXPECT_EQ(outcome.status, 0) << outcome;
  return path;
}

TEST_P(DropIn, KnowsAnMpiUnderAnyName) {
  if (IsOpenMpi()) GTEST_SKIP() << "its plug-ins ask for it by name";
  const char* script = R"sh(
      rename() { LC_ALL=C sed 's/libmpi\([a-z_]*\.so\)/libxyz\1/g' "$@"; }
      mkdir -p "$0" && rename "$1" >"$0/program" && chmod +x "$0/program"
      ldd "$1" | awk '/libmpi/ { print $1, $3 }' | while read -r name path; do
        rename "$path" >"$0/$(echo "$name" | rename)"
      done)sh";
  const std::string folder = testing::TempDir() + "/renamed-" + GetParam().name;
  const Outcome copied =
      RunCommand(Under(GetParam().launcher, 1, {{"sh", "-ec", script, folder, Program()}}));
  ASSERT_EQ(copied.status, 0) << copied;
  EXPECT_TRUE(PassedOnEngine(
      Run({"sh", "-c", "LD_LIBRARY_PATH=$0:$LD_LIBRARY_PATH exec $0/program constructors", folder}),
      {"MPI_Allgather"}));
}

TEST_P(DropIn, LeavesAPrivateMpiPrivate) {
  if (kSanitized) GTEST_SKIP() << "this program has no sanitizer's runtime";
  const std::string opener = BuildPlain("private_opener", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <stdio.h>
      int main(int argc, char** argv) {
        int (*run)(int, char**) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "main");
        const int status = run(1, argv);
        if (dlsym(RTLD_DEFAULT, "MPI_Comm_size")) puts("a later plug-in would get this MPI");
        return status;
      })");
  const Words words = {opener,
                       BuildCpp("libsmall.so", {"-shared", "-fPIC", "tests/mpi/small_program.cc"})};
  const Outcome outcome = Run(words);
  EXPECT_TRUE(PassedOnEngine(outcome, {"MPI_Bcast engine=8", "MPI_Iallreduce engine=1"}));
  const Outcome alone = RunCommand(Under(GetParam().launcher, 2, {words}));
  EXPECT_EQ(Contains(outcome.out, "plug-in"), Contains(alone.out, "plug-in")) << outcome << alone;
}

TEST_P(DropIn, LeavesAProgramsHwloc1Alone) {
  // The MPI's own calls go on to its own hwloc.
  const std::string first = BuildLibrary("libfirst.so", R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      static int FromTutti(void* address) {
        Dl_info caller;
        return dladdr(address, &caller) && __builtin_strstr(caller.dli_fname, "libtutti");
      }
      static void* Real(const char* name) { return dlsym(dlopen("libhwloc.so.15", RTLD_LAZY), name); }
      unsigned hwloc_get_api_version(void) {
        if (FromTutti(__builtin_return_address(0))) return 0x10b00;
        return ((unsigned (*)(void))Real("hwloc_get_api_version"))();
      }
      int hwloc_topology_init(void* topology) {
        if (FromTutti(__builtin_return_address(0))) __builtin_trap();
        return ((int (*)(void*))Real("hwloc_topology_init"))(topology);
      })");
  EXPECT_TRUE(
      PassedOnEngine(Run(OnRankOne("LD_PRELOAD=$LD_PRELOAD:" + first, Program() + " constructors")),
                     {"MPI_Allgather"}));
}

TEST_P(DropIn, SharesHydrasPortWithASession) {
  if (GetParam().family != "mpich") GTEST_SKIP() << "it has another launcher";
  for (const char* order : {"msSM", "smSM", "msMS"}) {
    Command job = Under(GetParam().launcher, 2,
                        {{"tests/mpi/with_session_mpich", order}, {"ASAN_OPTIONS=detect_leaks=0"}});
    job.words.insert(job.words.begin() + 1, "-pmi-port");
    EXPECT_TRUE(Passed(RunCommand(job))) << order;
  }
}

// Intel MPI is linked like this library.
TEST(Preload, ChangesSymbolsAmongCodeThatMayNeverBeWritable) {
  constexpr int kGetMdwe = 66;
  if (kSanitized || prctl(kGetMdwe, 0, 0, 0, 0) < 0) GTEST_SKIP() << "needs Linux 6.3";
  const std::string mpi = BuildPlain("libunknown.so", "int PMPI_Init(void) { return 0; }",
                                     {"-shared", "-fPIC", "-Wl,-z,noseparate-code"});
  const std::string program =
      BuildPlain("hardened", "int PMPI_Init(void); int main(void) { return PMPI_Init(); }", {mpi});
  const std::string harden = BuildPlain("harden", R"(
      #include <sys/prctl.h>
      #include <unistd.h>
      int main(int argc, char** argv) {
        return prctl(/* PR_SET_MDWE */ 65, 1, 0, 0, 0) || execvp(argv[1], argv + 1);
      })");
  const Outcome outcome = RunCommand({{harden, kTutti, "exec", program}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(Contains(outcome.err, "its ABI is not")) << outcome;  // So the call came to Tutti.

  const Outcome forbidden = RunCommand(
      {{"unshare", "-Urm", "sh", "-c", "mount -t tmpfs none /proc && LD_PRELOAD=$0 exec $1 $2",
        "mpi/libtutti_preload.so", harden, program}});
  EXPECT_EQ(forbidden.status, 0);
  EXPECT_TRUE(Contains(forbidden.err, "the kernel forbids changing its symbols")) << forbidden;
}

}  // namespace
}  // namespace tutti::test
