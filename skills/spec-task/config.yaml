# spectask's settings for this project. A key that is left out has its default.

context: ""                 # told to agents; if empty, the first prose of AGENTS.md, README.md and the like

tracking:
  level: medium             # low, medium (a task needs a brief) or high (a brief and a plan)
  # required_artifacts: [brief, spec]

approvals:
  require_human: false      # true: only a person's action passes a workflow's gate

completion:
  requires_verification: true
  requires_human: false     # true: only a person's sign-off completes a run

runtime:
  task_timeout: 60          # minutes of silence after which running work is stale
  allow_agent_self_delegation: true

failure_policy:
  verify_failed:
    strategy: adaptive      # retry, adaptive or escalate
    max_retries: 2
    on_exhausted: escalate  # escalate or fail
  soft_block:
    strategy: retry         # retry or escalate
    max_retries: 3
  hard_block:
    strategy: adapt         # adapt, escalate or fail
    adapt_modifies: [plan, steps, spec]
    on_adapt_failed: fail   # escalate or fail
  on_exhausted: escalate    # what ends a soft block: escalate or fail

archive:
  record_history: true
  generate_lessons: true
  auto_archive: false

workflows:
  paths: []                 # more places in which to look for state.json

# landing:
#   pull_request: false     # true: a landing opens a pull request

# Commands count once you have accepted them in your inbox.
# checks:
#   commands: [pytest -q]   # run by `c`, and on the merged code before it lands
#   automatic: false        # true: an open console runs them when work is handed over
# worktrees:
#   setup: [npm ci]         # run in each new work tree, before its agent or a check starts

rules: {}                   # by artifact, such as {plan: [Name the rollback step]}
