# Deploys what has changed since the last deployed commit.
trigger:
  batch: true
  branches:
    include: [__BRANCH__]

pr: none

pool:
  vmImage: ubuntu-latest

# Give the environment an "Exclusive lock" check, so that pushes and redeployments take turns.
lockBehavior: sequential

stages:
  - stage: push
    jobs:
      - deployment: push
        environment: azsync
        timeoutInMinutes: 0
        strategy:
          runOnce:
            deploy:
              steps:
                - template: azsync-steps.yml
                  parameters:
                    task: push
