"""From a sign-off to the branch: what lands is what was approved, and has passed the checks."""
