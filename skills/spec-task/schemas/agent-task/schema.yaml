name: agent-task
artifacts:
  - id: brief
    generates: brief.md
    description: Why the task exists, and how to tell that it is done
    template: brief.md
    instruction: >-
      Write the intent in a sentence or two, what is in and out of scope, and success criteria that a person
      can check one by one. Say what and why, not how.
    requires: []
  - id: spec
    generates: spec.md
    description: The behaviour, as scenarios
    template: spec.md
    instruction: >-
      Give each requirement of the brief at least one scenario in the form given, when, then. Include what
      happens on bad input.
    requires: [brief]
  - id: plan
    generates: plan.md
    description: How the work will be done
    template: plan.md
    instruction: >-
      State the strategy, each decision with its reason, and numbered steps that are small enough to check.
      Then load the same steps with steps_update.
    requires: [brief]
apply:
  requires: [brief, plan]
  instruction: >-
    Move the run to running and work through the steps in order. Tick each with steps_update when it is done.
    Log errors, retries and blocks with task_log, and follow the policy in its answer.
verify:
  requires: [brief]
  instruction: >-
    Check each success criterion of the brief for real. Record each with task_verify, with its evidence and a
    command that repeats the check. Then finalize.
archive:
  instruction: Once the run has ended, call task_archive, so that later tasks can recall what it taught.
