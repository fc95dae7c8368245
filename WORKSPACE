workspace(name = "tutti")

load("//bazel:dependencies.bzl", "tutti_dependencies")

tutti_dependencies()
