"""The things that a person can select (see `base.Item`), and the snapshot that holds them."""
