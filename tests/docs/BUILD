sh_test(
    name = "settings_page_test",
    size = "small",
    srcs = ["settings_page_test.sh"],
    data = [
        "//docs:settings.md",
        "//tools:tutti",
    ],
)
