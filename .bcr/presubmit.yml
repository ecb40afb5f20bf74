bcr_test_module:
  module_path: tests/consumer
  matrix:
    platform: [ubuntu2404]
    bazel: [7.x]
  tasks:
    run_tests:
      name: Build a runtime, and run a model on it
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_targets: ["//:model_test", "//:size_test"]
