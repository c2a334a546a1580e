# Keeps one pull request open with what has changed in Azure.
schedules:
  - cron: "17 */6 * * *"
    always: true
    branches:
      include: [__BRANCH__]

trigger: none
pr: none

pool:
  vmImage: ubuntu-latest

steps:
  - template: azsync-steps.yml
    parameters:
      task: pull
