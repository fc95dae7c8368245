sh_test(
    name = "models_test",
    size = "small",
    srcs = ["check.sh"],
    data = glob(["*.pml"]),
)
