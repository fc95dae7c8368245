# Installed in share/tutti/.
filegroup(
    name = "gdb",
    srcs = ["tutti.py"],
    visibility = ["//visibility:public"],
)
