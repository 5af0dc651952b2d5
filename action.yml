name: acrec
description: Records what every step of a job does, and fails the job if it breaks your policy.
branding:
  icon: eye
  color: gray-dark

inputs:
  report-only:
    description: If true, a finding, an inconclusive result or a runner that cannot record gives a warning, and does not fail the job.
    default: "false"
  policy:
    description: The policy's path in the repository, or builtin. The default is acrec.policy.yaml if there is one. A pull request is judged by its base's.
    default: ""
  version:
    description: The release to download, or source to build this action's own code with Go. The default is the release that follows the @, or else source.
    default: ""
  releases:
    description: Where releases are downloaded from.
    default: https://github.com/acrec/acrec/releases/download
  name:
    description: Tells this job's artifact and alerts from those of other jobs.
    default: ${{ github.job }}-${{ strategy.job-index }}
  upload-artifact:
    description: Whether to upload the report, the runs and the SARIF file as an artifact.
    default: "true"
  upload-sarif:
    description: Whether to send the findings to code scanning, which needs write permission for security-events.
    default: "true"
  token:
    description: Fetches the policy, and uploads to code scanning.
    default: ${{ github.token }}

outputs:
  key:
    description: The public key that seals this job's runs.

runs:
  using: node24
  # A pre step starts before those of later actions, and makes the post step the job's last.
  pre: .ci/action/pre.mjs
  pre-if: runner.os == 'Linux'
  main: .ci/action/main.mjs
  post: .ci/action/post.mjs
  post-if: always()
