# Deploys a file or folder again, whether or not it changed. Deletes nothing.
parameters:
  - name: path
    displayName: The file or folder to deploy
    type: string

trigger: none
pr: none

pool:
  vmImage: ubuntu-latest

# Give the environment an "Exclusive lock" check, so that pushes and redeployments take turns.
lockBehavior: sequential

stages:
  - stage: redeploy
    jobs:
      - deployment: redeploy
        environment: azsync
        timeoutInMinutes: 0
        strategy:
          runOnce:
            deploy:
              steps:
                - template: azsync-steps.yml
                  parameters:
                    task: redeploy
                    path: ${{ parameters.path }}
