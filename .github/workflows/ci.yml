# This workflow has not been run on GitHub. Its first job is the script that is run locally.
name: CI
on: [push, pull_request]
permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      CHROMIUM: /usr/bin/google-chrome # Ubuntu's chromium package is a snap
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: .ci/run

  binary:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - run: deno task compile
      - name: Smoke-test the binary in another folder
        run: |
          ibid="$PWD/dist/ibid"
          cd "$(mktemp -d)"
          mkdir src
          echo 'export const retries = 3;' > src/retry.ts
          "$ibid" --version
          "$ibid" ask "how many retries?" | grep 'src/retry.ts:1'
          "$ibid" explain retries | grep 'retries = 3'
          test -f .ibid/index.json
      - uses: actions/upload-artifact@v4
        with:
          name: ibid-${{ matrix.os }}
          path: dist/ibid*
