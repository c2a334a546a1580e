#!/usr/bin/env bash
# Puts azsync where action.yml runs it from.
#
#   install.sh download   fetches the release for the action's ref or, if it has none, names a cache key
#   install.sh build      builds the action's own source
set -euo pipefail

folder="$RUNNER_TEMP/azsync-bin"

fail() {
  echo "::error title=azsync::$1"
  exit 1
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -c 1-64
}

# Succeeds if the file was fetched and fails if there is none. Any other answer ends the script.
fetch() {
  local status
  status=$(curl --silent --show-error --location --retry 3 --connect-timeout 30 --max-time 600 \
    --proto-redir '=https' --output "$2" --write-out '%{http_code}' "$1") || fail "could not download $1"
  case "$status" in
    200) return 0 ;;
    404) return 1 ;;
    *) fail "could not download $1: status $status" ;;
  esac
}

source_digest() {
  cd "$GITHUB_ACTION_PATH"
  find Cargo.toml Cargo.lock src fixtures -type f | LC_ALL=C sort | git hash-object --stdin-paths | sha256
}

download() {
  local archive="azsync-$RUNNER_OS-$RUNNER_ARCH.tar.gz" expected="${CHECKSUM:-}" digest
  local url="$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF/$archive"
  mkdir -p "$folder"
  cd "$folder"
  echo "folder=$folder" >>"$GITHUB_OUTPUT"

  if [[ ! "$ACTION_REF" =~ ^v[0-9][0-9A-Za-z.-]*$ ]] || ! fetch "$url" "$archive"; then
    rm -f "$archive"
    [ -z "$expected" ] || fail "the checksum input is set, but this ref of the action has no $archive to check"
    echo "This ref of the action has no release for this runner, so azsync is built from its source."
    digest=$(source_digest)
    echo "cache-key=azsync-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$digest" >>"$GITHUB_OUTPUT"
    return
  fi

  if [ -z "$expected" ]; then
    fetch "$url.sha256" "$archive.sha256" || fail "the release has no checksum for $archive"
    expected=$(cut -c 1-64 "$archive.sha256")
  fi
  [ "$(sha256 <"$archive")" = "$(tr 'A-F' 'a-f' <<<"$expected")" ] || fail "$archive does not match its checksum"
  tar -xzf "$archive"
}

build() {
  # Never from the workspace, where a pull request's .cargo/config.toml would choose what is run.
  cd "$GITHUB_ACTION_PATH"
  local cargo=(cargo) toolchain suffix=""
  if command -v rustup >/dev/null; then
    toolchain=$(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml)
    rustup toolchain install "$toolchain" --profile minimal --no-self-update
    cargo=(rustup run "$toolchain" cargo)
  elif ! command -v cargo >/dev/null; then
    fail "building azsync needs Rust: install it in an earlier step, or use a ref that has a release"
  fi
  "${cargo[@]}" build --release --locked --target-dir "$RUNNER_TEMP/azsync-build"
  [ "$RUNNER_OS" != Windows ] || suffix=.exe
  cp "$RUNNER_TEMP/azsync-build/release/azsync$suffix" "$folder/"
}

case "${1:-}" in
  download) download ;;
  build) build ;;
  *) fail "usage: install.sh download|build" ;;
esac
