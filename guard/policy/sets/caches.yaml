about: Where build tools keep downloads and compiled output. Their settings and installed programs are not included.
write:
  - "~/.cache/**"
  - "${XDG_CACHE_HOME}/**"
  # Go
  - "${GOCACHE}/**"
  - "${GOMODCACHE}/**"
  - "${GOTMPDIR}/**"
  - "${GOPATH:-~/go}/pkg/{mod,sumdb}/**"
  - "${XDG_CONFIG_HOME:-~/.config}/go/telemetry/**"
  # JavaScript
  - "~/.npm/**"
  - "${npm_config_cache}/**"
  - "${NPM_CONFIG_CACHE}/**"
  - "~/.{node-gyp,pnpm-store,yarn/berry,bun/install/cache}/**"
  - "${XDG_DATA_HOME:-~/.local/share}/pnpm/store/**"
  - "${XDG_STATE_HOME:-~/.local/state}/pnpm/**"
  - "${YARN_CACHE_FOLDER}/**"
  # Python writes bytecode beside any module that it imports.
  - "**/__pycache__"
  - "**/__pycache__/*.pyc*"
  - "${PIP_CACHE_DIR}/**"
  - "${UV_CACHE_DIR}/**"
  # Rust
  - "${CARGO_HOME:-~/.cargo}/{registry,git}/**"
  - "${CARGO_HOME:-~/.cargo}/.{package-cache,global-cache}*"
  - "${CARGO_TARGET_DIR}/**"
  # C, Java and .NET
  - "${CCACHE_DIR:-~/.ccache}/**"
  - "~/.m2/{repository,wrapper}/**"
  - "${GRADLE_USER_HOME:-~/.gradle}/{.tmp,caches,daemon,jdks,native,notifications,workers,wrapper}/**"
  - "/tmp/hsperfdata_*/**"
  - "~/.nuget/packages/**"
  # Temporary files that do not heed $TMPDIR: the kernel calls an O_TMPFILE by its
  # inode, and SQLite unlinks its own at once. A file that stays can have such a name too.
  - "{/tmp,/var/tmp}/{#[0-9]*,etilqs_*}"
exec:
  - "${GOCACHE:-~/.cache/go-build}/**"
  - "${GOMODCACHE:-~/go/pkg/mod}/golang.org/toolchain*/**"
  - "${CARGO_TARGET_DIR}/**"
