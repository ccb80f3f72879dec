name: Vetmark
description: Audit MCP servers, and write a report, SARIF and a job summary.
branding:
  icon: shield
  color: blue

inputs:
  path:
    description: What to audit, one target a line. A folder, a client config, a saved tool list, npm:NAME or pypi:NAME.
    default: "."
  fail-on:
    description: The least severity that fails the job (info, low, medium, high or critical). If empty, the policy's, or high.
    default: ""
  fail-on-score-below:
    description: Fail on a lower trust score (0 to 100), or on a withheld one.
    default: ""
  enable-dynamic:
    description: If true, start the server in the sandbox and call its tools with probes.
    default: "false"
  policy:
    description: A vetmark.toml with settings and accepted findings. One inside the audited folder is read only if named here.
    default: ""
  signing-key:
    description: The content of a key file from `vetmark trust keygen`, from a secret. If given, the result is signed into a trail.
    default: ""
  trail:
    description: The folder that holds the trails. Commit or upload it in a later step.
    default: vetmark-trust
  trust-id:
    description: The purl or URL that the record is kept under. Needed where the target is not a release or a URL.
    default: ""

outputs:
  outcome:
    description: pass, fail or incomplete.
    value: ${{ steps.audit.outputs.outcome }}
  score:
    description: The lowest trust score. Empty if any is withheld.
    value: ${{ steps.audit.outputs.score }}
  reports:
    description: The folder that holds report.html, report.md, report.json and report.sarif.
    value: ${{ steps.audit.outputs.reports }}
  sarif:
    description: A SARIF file for GitHub code scanning, without the accepted findings.
    value: ${{ steps.audit.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: audit
      shell: bash
      # -I keeps the audited repository's files off Python's import path.
      run: python3 -I "$GITHUB_ACTION_PATH/action/run.py"
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FAIL_ON_SCORE_BELOW: ${{ inputs.fail-on-score-below }}
        INPUT_ENABLE_DYNAMIC: ${{ inputs.enable-dynamic }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_SIGNING_KEY: ${{ inputs.signing-key }}
        INPUT_TRAIL: ${{ inputs.trail }}
        INPUT_TRUST_ID: ${{ inputs.trust-id }}
