# An example: copy it to .github/workflows/. In a repository other than warpsmith's own, give the
# checkout step a `repository`, and replace "Get the compiler" with a download of last night's build.
name: Nightly fuzzing

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two nights at once would each save a folder without the other's findings.
concurrency:
  group: warpsmith-nightly

env:
  TIME: 1h
  TOOLCHAIN: "22"
  FAIL_ON: new

jobs:
  prepare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Build warpsmith
        run: |
          rustup update stable
          cargo +stable install --locked --path . --root .
      - name: Restore last night's findings
        uses: actions/cache/restore@v4
        with:
          path: findings
          key: warpsmith-findings-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: warpsmith-findings-
      # Artifacts lose file modes; a tar file keeps them.
      - run: mkdir -p findings && tar -cf start.tar bin/warpsmith findings
      - uses: actions/upload-artifact@v4
        with:
          name: start
          path: start.tar
          retention-days: 1
          overwrite: true

  fuzz:
    needs: prepare
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      SHARDS: ${{ strategy.job-total }}
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: start
      # Each shard starts from what is known, so that old findings are replayed and not new.
      - run: tar -xf start.tar && mv findings "shard-$SHARD"
      - name: Get the compiler
        run: PATH="$PATH:$CONDA/bin" bin/warpsmith toolchains add "llvm@$TOOLCHAIN"
      - name: Fuzz
        run: >
          bin/warpsmith fuzz --out "shard-$SHARD" --shard "$SHARD/$SHARDS" --seed "$GITHUB_RUN_ID"
          --time "$TIME" --toolchain "$TOOLCHAIN" --fail-on "$FAIL_ON"
      # A shard that meets --fail-on has new findings.
      - if: ${{ !cancelled() }}
        run: test -d "shard-$SHARD/findings" && tar -cf "shard-$SHARD.tar" "shard-$SHARD"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.tar
          retention-days: 1
          overwrite: true

  merge:
    needs: [prepare, fuzz]
    if: ${{ !cancelled() && needs.prepare.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: "{start,shard-*}"
          merge-multiple: true
      - name: Merge
        run: |
          for archive in ./*.tar; do tar -xf "$archive"; done
          bin/warpsmith merge shard-*/ --out findings
          cat findings/summary.md >>"$GITHUB_STEP_SUMMARY"
      - name: Keep the findings for the next night
        uses: actions/cache/save@v4
        with:
          path: findings
          key: warpsmith-findings-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Publish the report
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: findings
          overwrite: true
