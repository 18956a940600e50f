"""Sizes past which input is refused rather than worked on."""

MAX_FILE_BYTES = 16 * 2**20
MAX_NESTING = 100
MAX_SUBTASK_DEPTH = 10
MAX_GRAPH_TASKS = 20_000
MAX_NAME_BYTES = 200

TOO_LARGE = f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"
TOO_DEEP = f"is nested deeper than the limit of {MAX_NESTING} levels"
