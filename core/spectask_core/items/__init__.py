"""The things that a person can select, behind `base.Item`, and the snapshot that holds them."""
