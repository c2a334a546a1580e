# The steps that all azsync pipelines share: check out, install, and run azsync.sh.
parameters:
  - name: task
    type: string
  - name: serviceConnection
    type: string
    default: azsync
  - name: path
    type: string
    default: ""

steps:
  - checkout: self
    fetchDepth: 0
    persistCredentials: true

  # The GitHub Action's installer: a checksummed release, or else a build of the source.
  - bash: |
      set -euo pipefail
      export GITHUB_ACTION_PATH="$RUNNER_TEMP/azsync-source" GITHUB_OUTPUT="$RUNNER_TEMP/azsync-install"
      git init --quiet "$GITHUB_ACTION_PATH" && cd "$GITHUB_ACTION_PATH"
      git fetch --quiet --depth 1 "$GITHUB_SERVER_URL/$ACTION_REPOSITORY" "$ACTION_REF"
      git checkout --quiet FETCH_HEAD
      bash .github/scripts/install.sh download
      [ -x "$RUNNER_TEMP/azsync-bin/azsync" ] || bash .github/scripts/install.sh build
      echo "##vso[task.prependpath]$RUNNER_TEMP/azsync-bin"
    displayName: Install azsync
    env:
      ACTION_REPOSITORY: __REPOSITORY__
      ACTION_REF: __REF__
      GITHUB_SERVER_URL: https://github.com
      RUNNER_OS: $(Agent.OS)
      RUNNER_ARCH: $(Agent.OSArchitecture)
      RUNNER_TEMP: $(Agent.TempDirectory)

  - task: AzureCLI@2
    displayName: azsync ${{ parameters.task }}
    inputs:
      azureSubscription: ${{ parameters.serviceConnection }}
      scriptType: bash
      scriptLocation: scriptPath
      scriptPath: .pipelines/azsync.sh
    env:
      TASK: ${{ parameters.task }}
      FOLDER: __DIRECTORY__
      REDEPLOY_PATH: ${{ parameters.path }}
      SYSTEM_ACCESSTOKEN: $(System.AccessToken)
