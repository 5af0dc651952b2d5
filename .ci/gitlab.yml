# Records a job's commands with acrec, and fails the job if they break the policy. See docs/guides/ci.md.
# A job extends .acrec, and sets ACREC_VERSION and ACREC_SCRIPT. Its image needs git, curl, tar and sha256sum.
.acrec:
  variables:
    ACREC_RELEASES: https://github.com/acrec/acrec/releases/download
    ACREC_REPORT_ONLY: "false"
  script:
    - |
      # Install acrec. after_script and artifacts see only the project's folder, so the program and the store go there.
      : "${ACREC_VERSION:?name a release of acrec}" "${ACREC_SCRIPT:?give the commands to record}"
      acrec_dir=$CI_PROJECT_DIR/.acrec
      acrec_tmp=$(mktemp -d)
      rm -rf "$acrec_dir"
      mkdir -p "$acrec_dir/out"
      echo '*' >"$acrec_dir/.gitignore"
      acrec_name=acrec-$ACREC_VERSION-linux-$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
      for acrec_file in SHA256SUMS "$acrec_name.tar.gz"; do
        curl --fail --silent --show-error --location --retry 2 --output "$acrec_tmp/$acrec_file" "$ACREC_RELEASES/$ACREC_VERSION/$acrec_file"
      done
      if ! grep -qxF "$(cd "$acrec_tmp" && sha256sum "$acrec_name.tar.gz")" "$acrec_tmp/SHA256SUMS"; then
        echo "$acrec_name.tar.gz does not match the release's SHA256SUMS, so it was not installed" >&2
        exit 1
      fi
      tar -xzf "$acrec_tmp/$acrec_name.tar.gz" -C "$acrec_dir" --strip-components 2 "$acrec_name/bin/acrec"
    - |
      # Fetch the policy and the settings. A merge request is judged by those of its target branch.
      git init --quiet "$acrec_tmp/base"
      git -C "$acrec_tmp/base" fetch --quiet --depth 1 "$CI_REPOSITORY_URL" "${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:+refs/heads/}${CI_MERGE_REQUEST_TARGET_BRANCH_NAME:-$CI_COMMIT_SHA}"
      git -C "$acrec_tmp/base" checkout --quiet FETCH_HEAD
      (cd "$acrec_tmp/base" && "$acrec_dir/acrec" policy check) || exit
      cd "$CI_PROJECT_DIR"
      acrec_policy=builtin
      if [ -e "$acrec_tmp/base/acrec.policy.yaml" ]; then acrec_policy=$acrec_tmp/base/acrec.policy.yaml; fi
      rm -rf acrec.yaml
      if [ -e "$acrec_tmp/base/acrec.yaml" ]; then cp -P "$acrec_tmp/base/acrec.yaml" .; fi
    - |
      # Record and judge. The script's own status goes to a file, so that report-only cannot hide its failure.
      acrec_status=0
      (
        export ACREC_SIGNING_KEY="$acrec_tmp/signing.key" ACREC_DAEMON=off
        "$acrec_dir/acrec" key >"$acrec_dir/out/signer.pub"
        exec "$acrec_dir/acrec" record --store "$acrec_dir/store" --case "$CI_JOB_NAME" --check --policy "$acrec_policy" \
          --output "$acrec_dir/out/acrec.xml" --output "$acrec_dir/out/acrec.sarif" --output "$acrec_dir/out/summary.md" \
          -- sh -ec 'unset ACREC_SIGNING_KEY; sh -ec "$ACREC_SCRIPT"; : >"$0"' "$acrec_tmp/succeeded"
      ) || acrec_status=$?
      "$acrec_dir/acrec" report last --policy "$acrec_policy" --store "$acrec_dir/store" --trust "$acrec_dir/out/signer.pub" --output "$acrec_dir/out/report.html" || true
      if [ "$ACREC_REPORT_ONLY" = true ] && [ -e "$acrec_tmp/succeeded" ]; then
        acrec_status=0
      fi
      [ "$acrec_status" = 0 ] || exit "$acrec_status"
  after_script:
    - |
      acrec_dir=$CI_PROJECT_DIR/.acrec
      "$acrec_dir/acrec" export --all --store "$acrec_dir/store" --trust "$acrec_dir/out/signer.pub" --output "$acrec_dir/out/runs.acrec"
  artifacts:
    when: always
    paths: [.acrec/out]
    reports:
      junit: .acrec/out/acrec.xml
