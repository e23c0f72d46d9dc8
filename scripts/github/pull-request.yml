# An example for a fork of llvm-project: copy it to .github/workflows/, and set the repository variable
# WARPSMITH_REPOSITORY to warpsmith's OWNER/NAME. Without a warm ccache, the first build of LLVM takes hours.
name: Fuzz the patch

on:
  pull_request:
    paths: ["llvm/lib/**", "llvm/include/**"]

# The job runs the pull request's code, so its token can only read.
permissions:
  contents: read

concurrency:
  group: warpsmith-${{ github.ref }}
  cancel-in-progress: true

env:
  TIME: 5m
  CCACHE_DIR: ${{ github.workspace }}/ccache

jobs:
  fuzz:
    runs-on: ubuntu-24.04
    steps:
      # HEAD is the pull request merged into its base, and HEAD^ is that base.
      - uses: actions/checkout@v5
        with:
          path: llvm-project
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.WARPSMITH_REPOSITORY }}
          path: warpsmith
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - name: Build warpsmith
        run: |
          rustup update stable
          cargo +stable install --locked --path warpsmith --root .
      - name: Build LLVM without the patch and with it
        run: |
          sudo apt-get update && sudo apt-get install -y ccache ninja-build spirv-tools
          build() {
            git -C llvm-project checkout -q "$1"
            cmake -S llvm-project/llvm -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DLLVM_ENABLE_ASSERTIONS=ON \
              -DLLVM_TARGETS_TO_BUILD="AMDGPU;NVPTX;SPIRV" -DLLVM_CCACHE_BUILD=ON
            ninja -C build llc opt llvm-mc
          }
          build "$GITHUB_SHA^"
          mkdir -p build-main/bin && cp build/bin/{llc,opt,llvm-mc} build-main/bin
          build "$GITHUB_SHA"
      - name: Fuzz
        run: >
          bin/warpsmith fuzz --diff 'HEAD^..HEAD' --repo llvm-project --toolchain ./build --baseline ./build-main
          --time "$TIME" --fail-on introduced --out findings
      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('findings/summary.md') }}
        run: cat findings/summary.md >>"$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: findings
          overwrite: true

  # Only a branch of this repository gets a token that can write. This job runs none of the pull request's code.
  comment:
    needs: fuzz
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-24.04
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: findings
      - run: gh pr comment "$NUMBER" --body-file summary.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
