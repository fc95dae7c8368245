// Opens a library that uses another's symbols without naming it as a dependency.
#pragma once

namespace tutti::core::mpi {

// As dlopen with RTLD_NOW | RTLD_LOCAL, except that `path` also sees the loaded library `provider`.
// Reopening that with RTLD_GLOBAL would do too, but would capture the calls of later plug-ins.
void* OpenBeside(const char* provider, const char* path);

}  // namespace tutti::core::mpi
