# The .deb and the .rpm. Paths are relative to the folder that ./build fills.
name: acrec
arch: ${ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
section: admin
maintainer: The acrec authors
homepage: https://github.com/acrec/acrec
license: Apache-2.0
description: |-
  Record what a program really did, and judge it
  acrec holds what an agent, a build or a service did against what it was
  allowed to do and what it said it did.
recommends: [git]
suggests: [bubblewrap]
umask: 0o022
contents:
  - {src: bin/acrec, dst: /usr/bin/acrec, file_info: {mode: 0755}}
  - {src: acrec.service, dst: /usr/lib/systemd/system/acrec.service}
  - {src: share/man/man1/, dst: /usr/share/man/man1/}
  - {src: share/bash-completion/completions/acrec, dst: /usr/share/bash-completion/completions/acrec}
  - {src: share/fish/vendor_completions.d/acrec.fish, dst: /usr/share/fish/vendor_completions.d/acrec.fish}
  - {src: share/zsh/site-functions/_acrec, dst: /usr/share/zsh/vendor-completions/_acrec, packager: deb}
  - {src: share/zsh/site-functions/_acrec, dst: /usr/share/zsh/site-functions/_acrec, packager: rpm}
  - {src: doc, dst: /usr/share/doc/acrec, type: tree}
  # These two places are kept even where documentation is left out.
  - {src: copyright, dst: /usr/share/doc/acrec/copyright, packager: deb}
  - {dst: /usr/share/licenses/acrec, type: dir, packager: rpm}
  - {src: copyright, dst: /usr/share/licenses/acrec/LICENSE, type: license, packager: rpm}
scripts:
  postinstall: scripts/postinstall
  preremove: scripts/preremove
  postremove: scripts/postremove
