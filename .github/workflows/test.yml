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
      - run: rustup target add aarch64-apple-darwin && scripts/check-macos

  # Runners are for Linux, and are built there.
  runner:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/cross-runner x86_64 runners dev
      - uses: actions/upload-artifact@v4
        with: {name: runners, path: runners, retention-days: 1}

  macos:
    needs: runner
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: runners, path: "${{ runner.temp }}"}
      - run: echo "TINE_EMBEDDED_RUNNER=$RUNNER_TEMP/tine-runner-linux-x86_64" >>"$GITHUB_ENV"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked --package tine --test system --test templates --test yaml
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the newer bash and GNU's tar, with which the reference is installed
        run: brew install bash gnu-tar && echo "$(brew --prefix gnu-tar)/libexec/gnubin" >>"$GITHUB_PATH"
      - run: tests/cases.py run --bin target/debug/tine --diff tests/cases/python/localhost-is-a-mac.txt
