name: Test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-24.04
    # The cases are recorded on Debian 12. Some tests make a network namespace of their own.
    container: {image: "rust:1.95-bookworm", options: --privileged}
    env:
      OPENSSL_NO_VENDOR: "1"
    steps:
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD" && rustup component add rustfmt clippy
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/lint
      - run: scripts/test
